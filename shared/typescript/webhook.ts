// Receives useby's webhooks, and checks their signatures with Standard Webhooks' library.

import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';

const LARGEST_BODY = 1 << 20;

interface Notification {
  id: string;
  type: string;
  task: { id: string; outcome?: string };
}

const [port] = process.argv.slice(2);
if (!port || !process.env.SIGNING_KEY) {
  console.error('usage: SIGNING_KEY=whsec_... node dist/webhook.js PORT');
  process.exit(2);
}
const webhook = new Webhook(process.env.SIGNING_KEY);

const server = createServer(async (request, response) => {
  if (!(Number(request.headers['content-length']) <= LARGEST_BODY)) {
    response.writeHead(413).end();
    return;
  }
  let event: Notification;
  try {
    // It takes the body as it came: parsing and writing it again would change it.
    const body = (await buffer(request)).toString();
    event = webhook.verify(body, request.headers as Record<string, string>) as Notification;
  } catch {
    response.writeHead(401).end();
    return;
  }
  // An event can come twice, with the same id.
  console.log(event.type, event.task.id, event.task.outcome ?? 'open');
  response.writeHead(204).end();
});
server.listen(Number(port), '127.0.0.1', () => {
  console.log(`listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
