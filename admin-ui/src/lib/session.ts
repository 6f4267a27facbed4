import { AccessService, type Account, type AdminRole } from "@api/access";
import { createContext } from "preact";
import { useContext, useEffect, useRef } from "preact/hooks";

export const access = AccessService.method;

export const CurrentAccount = createContext<Account | undefined>(undefined);

/** Only decides what to offer. The gateway checks every call itself. */
export function useRole(role: AdminRole): boolean {
  return useContext(CurrentAccount)?.roles.includes(role) ?? false;
}

/**
 * Calls `onIdle` when none of the console's tabs has had input for `seconds`. The gateway cannot tell
 * by itself, since live pages keep calling it.
 */
export function useIdleTimeout(seconds: number, onIdle: () => void) {
  const latest = useRef(onIdle);
  latest.current = onIdle;
  useEffect(() => {
    if (seconds === 0) return undefined;
    const otherTabs = new BroadcastChannel("input");
    const done = new AbortController();
    let lastInput = 0;
    const noteInput = () => {
      if (Date.now() - lastInput < 1000) return;
      lastInput = Date.now();
      otherTabs.postMessage(null);
    };
    noteInput();
    otherTabs.onmessage = () => (lastInput = Date.now());
    for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
      addEventListener(type, noteInput, { signal: done.signal, passive: true });
    }
    const timer = setInterval(() => {
      if (Date.now() - lastInput > seconds * 1000) latest.current();
    }, 5000);
    return () => {
      clearInterval(timer);
      done.abort();
      otherTabs.close();
    };
  }, [seconds]);
}
