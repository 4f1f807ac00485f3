import { randomUUID } from 'node:crypto';
import { AgentCard, SendMessageRequest, Task, TaskArtifactUpdateEvent, TaskState, TaskStatusUpdateEvent } from 'sdk-1';
import { TaskNotCancelableError } from 'sdk-1/errors';
import {
  AgentEvent, DefaultRequestHandler, InMemoryPushNotificationStore, InMemoryTaskStore, ServerCallContext, UnauthenticatedUser,
} from 'sdk-1/server';
import { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } from 'sdk-1/server/express';

const prefix = 'TASK_STATE_';
const status = (state) => ({ state: prefix + state.toUpperCase().replace('-', '_'), timestamp: new Date().toISOString() });

const dialect = {
  text: (message) => message.parts[0].content.value,
  working: (id, contextId) => AgentEvent.task(Task.fromJSON({ id, contextId, status: status('working') })),
  ending: (taskId, contextId, state) =>
    AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: status(state) })),
  report: (taskId, contextId, metadata) =>
    AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state: 'TASK_STATE_WORKING' }, metadata })),
  chunk: (taskId, contextId, text) => AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({
    taskId, contextId, append: true, artifact: { artifactId: 'result', parts: [{ text }] },
  })),
  notCancelable: () => new TaskNotCancelableError(),
};

// agent10 builds an agent on version 1 of the SDK.
export function agent10(url, protocolBinding, executor) {
  const card = AgentCard.fromJSON({
    name: 'JS 1.0', description: 'For tests.', version: '1.0.0',
    supportedInterfaces: [{ url, protocolBinding, protocolVersion: '1.0' }],
    capabilities: { streaming: true, pushNotifications: true },
    securitySchemes: { token: { httpAuthSecurityScheme: { scheme: 'bearer' } } },
    defaultInputModes: ['text/plain'], defaultOutputModes: ['text/plain'],
  });
  const tasks = new InMemoryTaskStore();
  const pushes = new InMemoryPushNotificationStore();
  const requestHandler = new DefaultRequestHandler(card, tasks, executor(dialect), undefined, pushes);
  const serve = protocolBinding === 'JSONRPC' ? jsonRpcHandler : restHandler;
  const context = new ServerCallContext({ user: new UnauthenticatedUser(), requestedVersion: '1.0' });
  return {
    card: agentCardHandler({ agentCardProvider: requestHandler }),
    calls: serve({ requestHandler, userBuilder: UserBuilder.noAuthentication }),
    async start(text, taskId) {
      const request = SendMessageRequest.fromJSON({
        message: { role: 'ROLE_USER', messageId: randomUUID(), taskId, parts: [{ text }] },
        configuration: { returnImmediately: true },
      });
      return (await requestHandler.sendMessage(request, context)).id;
    },
    inspect: async (id) => ({
      state: TaskState[(await tasks.load(id, context)).status.state].slice(prefix.length).toLowerCase().replace('_', '-'),
      pushUrls: (await pushes.load(id, context)).map((config) => config.url).sort(),
    }),
  };
}
