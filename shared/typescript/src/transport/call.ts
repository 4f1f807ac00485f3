import { EXTENSION_URI } from "../deadline.js";
import { takeParent } from "../parent.js";
import { child, elements, encode, field, type JsonObject, objects, parse, text } from "./document.js";
import { AgentEvent, type Carried } from "./event.js";
import { joinMastraChunks } from "./mastra.js";

// Each method's name in A2A 1.0 and 0.3.
const RPC_METHODS = {
  send: ["SendMessage", "message/send"],
  stream: ["SendStreamingMessage", "message/stream"],
  subscribe: ["SubscribeToTask", "tasks/resubscribe"],
  get: ["GetTask", "tasks/get"],
};
type Method = keyof typeof RPC_METHODS;

const MESSAGE_PATH = /^(.*)\/message(?::|%3[Aa])(send|stream)$/;
const TASK_PATH = /^(.*)\/tasks\/([^/:]+?)((?::|%3[Aa])subscribe)?$/;

// Given no length, some 0.3 agents send no history from GetTask, though they send it all from a blocking call.
const WHOLE_HISTORY = 1_000_000;
// MethodNotFound and UnsupportedOperation.
const REFUSALS: unknown[] = [-32601, -32004];

/** The arguments of a fetch, but for its signal. */
export interface Outgoing {
  url: URL;
  init: RequestInit & { method: string; headers: Headers; body?: string };
}

/** Returns nothing unless the request sends a message, subscribes to a task or gets one. */
export function readCall(request: Outgoing): Call | undefined {
  const { method: verb, body } = request.init;
  const document = parse(body ?? "");
  const rpc = (Object.keys(RPC_METHODS) as Method[]).find((method) => RPC_METHODS[method].includes(text(document, "method")));
  const message = verb === "POST" ? MESSAGE_PATH.exec(request.url.pathname) : null;
  const task = TASK_PATH.exec(request.url.pathname);
  let call: Call | undefined;
  if (rpc) call = new Call(request, document, rpc, undefined, text(child(document, "params"), "id"));
  else if (message) call = new Call(request, document, message[2] as Method, message[1], "");
  else if (task && (verb === "GET" || (verb === "POST" && task[3]))) {
    call = new Call(request, document, task[3] ? "subscribe" : "get", task[1], unescapePath(task[2] ?? ""));
  }
  return call?.message || call?.taskId ? call : undefined;
}

/** A sender's request, in A2A 1.0 or 0.3 over JSON-RPC or REST, and the requests and replies made from it. */
export class Call {
  readonly method: Method;
  readonly headers: Headers;
  readonly message: JsonObject | undefined;
  /** Empty if the call starts a task. */
  readonly taskId: string;
  readonly tenant: string;
  /** The parent that the message named, unchecked. The agent is not sent it. */
  readonly parent: unknown;
  /** True if the message may go to a task that the agent already has. */
  readonly mayResume: boolean;
  /** True if the sender expects a stream. */
  readonly streams: boolean;
  /** True if the agent is to reply only when the task ends or waits. */
  readonly blocks: boolean;

  readonly #request: Outgoing;
  readonly #document: JsonObject;
  readonly #params: JsonObject;
  readonly #configuration: JsonObject | undefined;
  /** The path that REST routes are under. JSON-RPC has none. */
  readonly #restRoot: string | undefined;
  readonly #rpc: boolean;
  readonly #v03: boolean;
  #edited: boolean;

  constructor(request: Outgoing, document: JsonObject, method: Method, restRoot: string | undefined, taskId: string) {
    [this.#request, this.#document, this.method, this.#restRoot] = [request, document, method, restRoot];
    this.headers = request.init.headers;
    this.#rpc = restRoot === undefined;
    this.#params = this.#rpc ? (child(document, "params") ?? {}) : document;
    this.#configuration = child(this.#params, "configuration");
    // The address of a 1.0 agent may end in /v1 too, but its senders name their version.
    this.#v03 =
      restRoot === undefined
        ? document.method === RPC_METHODS[method][1]
        : restRoot.endsWith("/v1") && !this.headers.get("A2A-Version")?.startsWith("1");

    const sends = method === "send" || method === "stream";
    // A2A 0.3's proto calls the message "request".
    this.message = sends ? child(this.#params, "message", "request") : undefined;
    this.taskId = sends ? text(this.message, "taskId", "task_id") : taskId;
    this.parent = this.message && takeParent(this.message);
    this.#edited = this.parent !== undefined;
    this.mayResume = Boolean(text(this.message, "taskId", "task_id") || text(this.message, "contextId", "context_id"));
    this.tenant = text(this.#params, "tenant");
    this.streams = method === "stream" || method === "subscribe";
    this.blocks = method === "send" && this.#blocks();
  }

  #blocks(): boolean {
    const configuration = this.#configuration;
    if (!this.#v03) return field(configuration, "returnImmediately", "return_immediately") !== true;
    // Proto's JSON leaves out a value that is false.
    return !this.#rpc && configuration ? configuration.blocking === true : configuration?.blocking !== false;
  }

  /** Puts a stamp in the message and declares the extension, or removes both. */
  setStamp(stamp: Date | undefined): void {
    const message = this.message ?? {};
    const { [EXTENSION_URI]: own, ...metadata } = child(message, "metadata") ?? {};
    const listed = elements(message, "extensions");
    const others = listed.filter((uri) => uri !== EXTENSION_URI);
    this.#edited ||= stamp !== undefined || own !== undefined || others.length < listed.length;
    if (!stamp) {
      if (own !== undefined) message.metadata = metadata;
      if (others.length < listed.length) message.extensions = others;
      return;
    }
    message.metadata = { ...metadata, [EXTENSION_URI]: { usefulBy: stamp.toISOString() } };
    message.extensions = [...others, EXTENSION_URI];
    const header = this.#v03 ? "X-A2A-Extensions" : "A2A-Extensions";
    if (!this.headers.get(header)?.includes(EXTENSION_URI)) this.headers.append(header, EXTENSION_URI);
  }

  /** Returns the call as the sender made it, but for the stamp and the parent. */
  request(): Outgoing {
    const { url, init } = this.#request;
    const request = this.#build(init.method, url, this.#edited ? encode(this.#document) : init.body);
    return this.streams ? uncompressed(request) : request;
  }

  asStream(): Outgoing {
    const body = this.#rpc ? { ...this.#document, method: this.#rpcName("stream") } : this.#document;
    const request = this.#build("POST", this.#url("/message:stream"), encode(body));
    request.init.headers.set("Accept", "text/event-stream");
    return uncompressed(request);
  }

  withoutWaiting(): Outgoing {
    const given = this.#configuration;
    // Older agents require acceptedOutputModes of any configuration.
    const configuration = this.#v03
      ? { ...(given ?? { acceptedOutputModes: [] }), blocking: false }
      : { ...given, [given && "return_immediately" in given ? "return_immediately" : "returnImmediately"]: true };
    const params = { ...this.#params, configuration };
    return this.#build("POST", this.#request.url, encode(this.#rpc ? { ...this.#document, params } : params));
  }

  /** Asks for the whole history unless the sender wants none, because fasta2a deletes what it leaves out. */
  getTask(id: string): Outgoing {
    const historyLength = this.#historyLength() === 0 ? 0 : this.#v03 ? WHOLE_HISTORY : undefined;
    const url = this.#url(`/tasks/${encodeURIComponent(id)}`);
    if (!this.#rpc) {
      if (historyLength !== undefined) url.searchParams.set("historyLength", String(historyLength));
      return this.#reading("GET", url);
    }
    const params = { id, tenant: this.tenant || undefined, historyLength };
    return this.#reading("POST", url, encode({ jsonrpc: "2.0", id: "useby", method: this.#rpcName("get"), params }));
  }

  /** Stays on the call's own origin, so that the sender's credentials go nowhere new. */
  getCard(path: string): Outgoing {
    return this.#reading("GET", new URL(`${this.#request.url.origin}/${path.replace(/^\//, "")}`));
  }

  /** Says whether the agent has no method for streams, and so did nothing with the message. */
  refusesStream(status: number, event: AgentEvent): boolean {
    if (!this.#rpc && [404, 405, 501].includes(status)) return true;
    const unsupported = objects(event.payload, "details").some((detail) => detail.reason === "UNSUPPORTED_OPERATION");
    return event.kind === "error" && (REFUSALS.includes(event.payload.code) || unsupported);
  }

  /** Points a redirect of the stream back at the blocking route, since the sender will follow it. */
  restoreRedirect(headers: Headers): void {
    const location = headers.get("Location");
    if (location) headers.set("Location", location.replace(/(\/message(?::|%3[Aa]))stream/, "$1send"));
  }

  /** Returns the HTTP status of a blocking reply that holds a stream's error. */
  errorStatus({ payload: { code } }: AgentEvent): number {
    if (this.#rpc) return 200;
    return typeof code === "number" && code >= 400 && code < 600 ? code : 500;
  }

  /** Returns a task as the agent's reply to the blocking call. */
  reply(task: AgentEvent): AgentEvent {
    const [length, history] = [this.#historyLength() ?? 0, elements(task.payload, "history")];
    const trimmed = length > 0 && history.length > length && { history: history.slice(-length) };
    return this.#envelope("task", "task", { ...joinMastraChunks(task), ...trimmed });
  }

  /** Returns the events that end a stream: each artifact that it has not carried in full, and the final status. */
  ending(task: AgentEvent, carried: Carried): AgentEvent[] {
    const ids = { taskId: task.taskId, contextId: task.contextId };
    const missed = task.artifacts.filter((artifact) => !carried.has(artifact));
    return [
      ...missed.map((artifact) => this.#envelope("artifactUpdate", "artifact-update", { ...ids, artifact, lastChunk: true })),
      this.#envelope("statusUpdate", "status-update", { ...ids, status: task.payload.status, final: this.#v03 || undefined }),
    ];
  }

  agentMessage(messageId: string, words: string): JsonObject {
    if (this.#rpc && this.#v03) return { kind: "message", messageId, role: "agent", parts: [{ kind: "text", text: words }] };
    return { messageId, role: "ROLE_AGENT", [this.#v03 ? "content" : "parts"]: [{ text: words }] };
  }

  #envelope(name: string, kind: string, payload: JsonObject): AgentEvent {
    // The type is a kind in 0.3's JSON-RPC, and elsewhere the name of the field that holds the payload.
    const result = this.#rpc && this.#v03 ? { ...payload, kind } : { [name]: payload };
    return new AgentEvent(this.#rpc ? { jsonrpc: "2.0", id: this.#document.id ?? null, result } : result);
  }

  #historyLength(): number | undefined {
    const length = field(this.#configuration, "historyLength", "history_length");
    return typeof length === "number" ? length : undefined;
  }

  #rpcName(method: Method): string | undefined {
    return RPC_METHODS[method][this.#v03 ? 1 : 0];
  }

  #url(restRoute: string): URL {
    const url = new URL(this.#request.url);
    if (!this.#rpc) url.pathname = this.#restRoot + restRoute;
    return url;
  }

  /** Returns a request without the headers that belong to the sender's message. */
  #reading(method: string, url: URL, body?: string): Outgoing {
    const request = this.#build(method, url, body);
    request.init.headers.set("Accept", "application/json");
    request.init.headers.delete("Idempotency-Key");
    if (body === undefined) request.init.headers.delete("Content-Type");
    return request;
  }

  #build(method: string, url: URL, body: string | undefined): Outgoing {
    const headers = new Headers(this.headers);
    headers.delete("Content-Length");
    return { url, init: { ...this.#request.init, method, headers, body } };
  }
}

/** Compressing a stream can hold back the task's id until the end. */
function uncompressed(request: Outgoing): Outgoing {
  request.init.headers.set("Accept-Encoding", "identity");
  return request;
}

function unescapePath(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
