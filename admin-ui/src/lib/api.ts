// The admin API's JSON face, typed by the descriptors that are generated from its protos.
import { ErrorSchema } from "@api/common";
import {
  create,
  type DescMessage,
  type DescMethod,
  fromJsonString,
  type MessageInitShape,
  type MessageShape,
  toJsonString,
} from "@bufbuild/protobuf";

/** The gateway's `reason` and sentence, or UNREACHABLE if it gave no answer. */
export class Refusal extends Error {
  constructor(
    readonly reason: string,
    message = "",
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

export function isRefusal(error: unknown, ...reasons: string[]): boolean {
  return error instanceof Refusal && reasons.includes(error.reason);
}

/** What every call needs of the login. app.tsx keeps it current. */
export const link: { csrfToken: string; onLoginLost?: () => void } = { csrfToken: "" };

const LENIENT = { ignoreUnknownFields: true };

function refusalIn(response: Response, body: string): Refusal {
  try {
    const { reason, message, retryAfterMs } = fromJsonString(ErrorSchema, body, LENIENT);
    if (reason) return new Refusal(reason, message, retryAfterMs);
  } catch {
    // A proxy's own error page.
  }
  return new Refusal("UNREACHABLE", `HTTP ${response.status}`);
}

export async function call<In extends DescMessage, Out extends DescMessage>(
  method: DescMethod & { input: In; output: Out },
  request?: MessageInitShape<In>,
  options: { tenant?: string; timeoutMs?: number } = {},
): Promise<MessageShape<Out>> {
  const headers = new Headers({ "Content-Type": "application/json" });
  if (link.csrfToken) headers.set("X-CSRF-Token", link.csrfToken);
  if (options.tenant) headers.set("Smgate-Tenant", encodeURIComponent(options.tenant));
  const init: RequestInit = {
    method: "POST",
    headers,
    body: toJsonString<In>(method.input, create<In>(method.input, request)),
    signal: options.timeoutMs ? AbortSignal.timeout(options.timeoutMs) : null,
  };
  let response: Response;
  let body: string;
  try {
    response = await fetch(`api/${method.parent.typeName}/${method.name}`, init);
    body = await response.text();
  } catch {
    throw new Refusal("UNREACHABLE");
  }
  if (response.ok) return fromJsonString<Out>(method.output, body, LENIENT);
  const refusal = refusalIn(response, body);
  if (isRefusal(refusal, "BAD_TOKEN", "TOKEN_EXPIRED")) link.onLoginLost?.();
  throw refusal;
}
