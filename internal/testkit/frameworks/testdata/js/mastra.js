import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { MastraServer } from '@mastra/express';
import { InMemoryTaskStore } from '@mastra/server/a2a/store';
import express from 'express';
import { words } from './model.js';

const ending = { finishReason: 'stop', usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 } };
const answer = ({ prompt, abortSignal }) => words(prompt.at(-1).content[0].text, abortSignal);

async function* streamParts(call) {
  yield { type: 'text-start', id: 'answer' };
  for await (const delta of answer(call)) yield { type: 'text-delta', id: 'answer', delta };
  yield { type: 'text-end', id: 'answer' };
  yield { type: 'finish', ...ending };
}

const model = {
  specificationVersion: 'v2',
  provider: 'stub',
  modelId: 'stub',
  supportedUrls: {},
  async doGenerate(call) {
    const text = (await Array.fromAsync(answer(call))).join('');
    return { content: [{ type: 'text', text }], warnings: [], ...ending };
  },
  doStream: async (call) => ({ stream: ReadableStream.from(streamParts(call)) }),
};

export async function mount(app) {
  const writer = new Agent({ id: 'writer', name: 'Writer', instructions: 'Answer.', model });
  const mastra = new Mastra({ agents: { writer }, logger: false });
  app.use(express.json());
  await new MastraServer({ app, mastra, taskStore: new InMemoryTaskStore() }).init();
}
