# The engine builds alone too: cmake -S engine.
