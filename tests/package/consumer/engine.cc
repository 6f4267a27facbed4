// Prints the SM3 digest of "abc".

#include "engine/engine.h"

#include <iostream>

#include "base/encoding.h"

int main() {
  const auto engine = smgate::engine::Engine::create();
  if (!engine) {
    std::cerr << engine.error().message << '\n';
    return 1;
  }
  std::cout << smgate::to_hex(engine->digest(std::string_view("abc"))) << '\n';
}
