// Set-up, login or the console itself, by what the gateway says of this browser's session.
import type { GetSessionResponse } from "@api/access";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";

import { call, link } from "./lib/api";
import { t } from "./lib/preferences";
import { access, CurrentAccount, useIdleTimeout } from "./lib/session";
import { Entrance, LogIn, SetUp } from "./pages/entrance";
import { Problem } from "./parts/problem";
import { Shell } from "./shell";

/** How soon a change of roles, or a login in another tab, is noticed. */
const REFRESH_MS = 10_000;

function useStanding() {
  const [state, setState] = useState<{ standing?: GetSessionResponse; error?: unknown }>({});
  const asked = useRef(0);
  const refresh = useCallback(async () => {
    // An answer that was on its way during a login or a logout is out of date.
    const mine = ++asked.current;
    try {
      const standing = await call(access.getSession);
      if (mine !== asked.current) return;
      link.csrfToken = standing.session?.csrfToken ?? "";
      setState({ standing });
    } catch (error) {
      setState((before) => ({ ...before, error }));
    }
  }, []);
  useEffect(() => {
    const poll = () => void (document.hidden || refresh());
    link.onLoginLost = () => void refresh();
    void refresh();
    const timer = setInterval(poll, REFRESH_MS);
    document.addEventListener("visibilitychange", poll);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", poll);
    };
  }, [refresh]);
  return { ...state, refresh };
}

export function App() {
  const { standing, error, refresh } = useStanding();
  const account = standing?.session?.account;
  // Whether the login page needs to say why it is there.
  const stayed = useRef(false);
  useEffect(() => {
    if (account) stayed.current = true;
  }, [account]);

  const logOut = async (byChoice: boolean) => {
    await call(access.logOut);
    stayed.current = !byChoice;
    await refresh();
  };
  // If that fails, it is tried again for as long as the console is left alone.
  useIdleTimeout(
    standing?.session?.idleTimeoutSeconds ?? 0,
    () => void logOut(false).catch(refresh),
  );

  if (!standing) {
    return error === undefined ? null : (
      <Entrance title={t("Admin console", "管理控制台")}>
        <Problem error={error} />
      </Entrance>
    );
  }
  if (standing.setUpPending) return <SetUp onDone={refresh} />;
  if (!account) return <LogIn ended={stayed.current} onDone={refresh} />;
  return (
    <CurrentAccount.Provider value={account}>
      <Shell key={account.name} account={account} onLogOut={() => logOut(true)} />
    </CurrentAccount.Provider>
  );
}
