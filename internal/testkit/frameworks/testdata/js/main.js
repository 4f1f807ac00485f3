// Serves an agent on the framework that its argument names, and prints the origin. It
// ends when its standard input closes, so that it cannot outlive the test that started it.
import { once } from 'node:events';
import express from 'express';

process.stdin.on('end', () => process.exit(0)).resume();

const { mount } = await import(`./${process.argv[2]}.js`);
const app = express();
const server = app.listen(0, '127.0.0.1');
await once(server, 'listening');
const { port } = server.address();
await mount(app, port);
console.log(`listening on http://127.0.0.1:${port}`);
