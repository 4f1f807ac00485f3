// The TypeScript agent of the chain in e2e/senders, on the official SDK. chain_agents_test.go
// there says what it does. It delegates to an agent that speaks A2A 0.3.
import { randomUUID } from 'node:crypto';
import { ClientFactory, JsonRpcTransportFactory } from '@a2a-js/sdk/client';
import express from 'express';
import { AgentCard, Task, TaskStatusUpdateEvent } from 'sdk-1';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from 'sdk-1/server';
import { agentCardHandler, jsonRpcHandler, UserBuilder } from 'sdk-1/server/express';
import { usebyFetch, wrapExecutor } from '../../../../../../shared/typescript/dist/index.js';

async function delegate({ api, agent, policy, url, job }) {
  const transports = [new JsonRpcTransportFactory({ fetchImpl: usebyFetch({ api, agent, policy, timeout: '90s' }) })];
  const client = await new ClientFactory({ transports }).createFromUrl(url);
  const message = { kind: 'message', messageId: randomUUID(), role: 'user', parts: [{ kind: 'text', text: JSON.stringify(job) }] };
  await client.sendMessage({ message, configuration: { blocking: false, acceptedOutputModes: [] } });
}

const executor = {
  async execute({ taskId, contextId, userMessage }, bus, signal) {
    const { gate, next } = JSON.parse(userMessage.parts[0].content.value);
    bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } })));
    if (next) await delegate(next);
    const state = (await fetch(gate, { signal })).ok ? 'TASK_STATE_COMPLETED' : 'TASK_STATE_FAILED';
    bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state } })));
  },
};

export function mount(app, port) {
  const supportedInterfaces = [{ url: `http://127.0.0.1:${port}/`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }];
  const card = AgentCard.fromJSON({ name: 'Chain', capabilities: {}, supportedInterfaces });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), wrapExecutor(executor, { agent: 'chain-typescript' }));
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  app.use(express.json(), jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
}
