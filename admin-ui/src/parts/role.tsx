import type { AdminRole } from "@api/access";
import type { ComponentChildren } from "preact";

import { useRole } from "../lib/session";
import { needsRole } from "../words/roles";

/** A button that, for an account without the role, is disabled and says why. */
export function RoleButton(props: {
  needs: AdminRole;
  class?: string;
  onClick: () => void;
  children: ComponentChildren;
}) {
  const allowed = useRole(props.needs);
  return (
    <button
      type="button"
      class={props.class}
      disabled={!allowed}
      title={allowed ? undefined : needsRole(props.needs)}
      onClick={props.onClick}
    >
      {props.children}
    </button>
  );
}
