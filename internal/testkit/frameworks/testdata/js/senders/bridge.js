// Lets e2e/senders use the npm package's transport. senders_test.go there has the protocol.
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { usebyFetch, withDeadline, withParent } from '../../../../../../shared/typescript/dist/index.js';

const transports = new Map();

function transportFor(text) {
  if (!transports.has(text)) {
    const { name: _, ...options } = JSON.parse(text);
    const reports = [];
    transports.set(text, { reports, send: usebyFetch({ ...options, onError: (error) => reports.push(error.message) }) });
  }
  return transports.get(text);
}

export function mount(app) {
  app.use(async (request, response) => {
    const { 'bridge-options': options, 'bridge-url': url, 'bridge-deadline': deadline, 'bridge-parent': parent, 'bridge-leaves': leaves, host, connection, ...headers } = request.headers;
    const { send, reports } = transportFor(options);
    if (!url) return response.json(reports);
    const left = new AbortController();
    response.on('close', () => left.abort());
    const body = request.method === 'POST' ? (await buffer(request)).toString() : undefined;
    try {
      const init = { method: request.method, headers, body, signal: left.signal };
      const reply = await withDeadline(deadline ? new Date(deadline) : undefined, () => withParent(parent && JSON.parse(parent), () => send(url, init)));
      response.writeHead(reply.status, Object.fromEntries(reply.headers)).flushHeaders();
      await pipeline(reply.body ?? [], response);
    } catch (error) {
      if (!response.headersSent) response.status(502).send(error.message);
    }
    if (leaves) reports.push('the sender left');
  });
}
