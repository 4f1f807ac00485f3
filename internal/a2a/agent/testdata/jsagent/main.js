// Serves an agent on each version of the official SDK over each HTTP binding, at
// /<version>/<binding>, and prints the origin. It ends when its standard input
// closes, so that it cannot outlive the test that started it.
import { once } from 'node:events';
import express from 'express';
import { agent03 } from './v03.js';
import { agent10 } from './v10.js';

process.stdin.on('end', () => process.exit(0)).resume();

const app = express();
const server = app.listen(0, '127.0.0.1');
await once(server, 'listening');
const origin = `http://127.0.0.1:${server.address().port}`;

for (const [version, build] of [['1.0', agent10], ['0.3', agent03]]) {
  for (const [binding, protocol] of [['jsonrpc', 'JSONRPC'], ['rest', 'HTTP+JSON']]) {
    const home = `/${version}/${binding}`;
    const runs = new Map();
    const agent = build(`${origin}${home}/a2a`, protocol, executor(runs));
    app.use(`${home}/.well-known/agent-card.json`, agent.card);
    app.use(`${home}/a2a`, agent.calls);
    app.use(`${home}/control`, control(agent, runs));
  }
}
console.log(origin);

// executor works on each task until the test or a cancel ends it. The message that
// starts a task sets its response to a cancel. dialect holds what differs by version.
function executor(runs) {
  return (dialect) => ({
    async execute(request, bus) {
      const { taskId, contextId } = request;
      const earlier = runs.get(taskId);
      const ended = new Promise((resolve) => {
        runs.set(taskId, {
          onCancel: earlier?.onCancel ?? dialect.text(request.userMessage),
          cancels: 0,
          chunk: (text) => bus.publish(dialect.chunk(taskId, contextId, text)),
          report: (percent) => bus.publish(dialect.report(taskId, contextId, { percent })),
          end(state) {
            bus.publish(dialect.ending(taskId, contextId, state));
            resolve();
          },
        });
      });
      // After an answer it continues without an event, so the status stays as it was.
      if (!earlier) bus.publish(dialect.working(taskId, contextId));
      await ended;
    },

    async cancelTask(taskId) {
      const run = runs.get(taskId);
      run.cancels++;
      switch (run.onCancel) {
        case 'comply': return run.end('canceled');
        case 'finish-first': return run.end('completed');
        case 'refuse': throw dialect.notCancelable(taskId);
        case 'crash': throw new Error('cancel is not implemented');
        case 'hang': return undefined;
      }
    },
  });
}

// control lets the test start tasks, move them on and see their true state.
function control(agent, runs) {
  // The SDK stores an event in promise callbacks, which all run before this does.
  const stored = () => new Promise(setImmediate);
  const show = async (id, res) => {
    await stored();
    res.json({ id, cancels: runs.get(id).cancels, ...(await agent.inspect(id)) });
  };
  return express.Router()
    .post('/start', async (req, res) => show(await agent.start(req.query.onCancel), res))
    .post('/show', (req, res) => show(req.query.id, res))
    .post('/end', (req, res) => {
      runs.get(req.query.id).end(req.query.state);
      return show(req.query.id, res);
    })
    .post('/answer', (req, res) => {
      // The SDK replies only once the executor says something.
      agent.start('the answer', req.query.id);
      return show(req.query.id, res);
    })
    .post('/report', (req, res) => {
      runs.get(req.query.id).report(Number(req.query.percent));
      return show(req.query.id, res);
    })
    .post('/chunk', (req, res) => {
      runs.get(req.query.id).chunk('more');
      return show(req.query.id, res);
    });
}
