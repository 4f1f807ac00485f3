import { randomUUID } from 'node:crypto';
import {
  A2AError, DefaultRequestHandler, InMemoryPushNotificationStore, InMemoryTaskStore,
} from 'sdk-0.3/server';
import { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } from 'sdk-0.3/server/express';

const status = (state) => ({ state, timestamp: new Date().toISOString() });

const dialect = {
  text: (message) => message.parts[0].text,
  working: (id, contextId) => ({ kind: 'task', id, contextId, status: status('working') }),
  ending: (taskId, contextId, state) => ({ kind: 'status-update', taskId, contextId, status: status(state), final: true }),
  report: (taskId, contextId, metadata) => ({ kind: 'status-update', taskId, contextId, status: { state: 'working' }, final: false, metadata }),
  chunk: (taskId, contextId, text) => ({
    kind: 'artifact-update', taskId, contextId, append: true,
    artifact: { artifactId: 'result', parts: [{ kind: 'text', text }] },
  }),
  notCancelable: (id) => A2AError.taskNotCancelable(id),
};

// agent03 builds an agent on version 0.3 of the SDK.
export function agent03(url, preferredTransport, executor) {
  const card = {
    name: 'JS 0.3', description: 'For tests.', version: '1.0.0', protocolVersion: '0.3.0', url, preferredTransport,
    capabilities: { streaming: true, pushNotifications: true },
    securitySchemes: { token: { type: 'http', scheme: 'bearer' } }, security: [{ token: [] }],
    defaultInputModes: ['text/plain'], defaultOutputModes: ['text/plain'], skills: [],
  };
  const tasks = new InMemoryTaskStore();
  const pushes = new InMemoryPushNotificationStore();
  const requestHandler = new DefaultRequestHandler(card, tasks, executor(dialect), undefined, pushes);
  const serve = preferredTransport === 'JSONRPC' ? jsonRpcHandler : restHandler;
  return {
    card: agentCardHandler({ agentCardProvider: requestHandler }),
    calls: serve({ requestHandler, userBuilder: UserBuilder.noAuthentication }),
    async start(text, taskId) {
      const message = { kind: 'message', role: 'user', messageId: randomUUID(), taskId, parts: [{ kind: 'text', text }] };
      return (await requestHandler.sendMessage({ message, configuration: { blocking: false } })).id;
    },
    inspect: async (id) => ({
      state: (await tasks.load(id)).status.state,
      pushUrls: (await pushes.load(id)).map((config) => config.url).sort(),
    }),
  };
}
