import { Agent, Model } from '@strands-agents/sdk';
import { A2AExpressServer } from '@strands-agents/sdk/a2a/express';
import { words } from './model.js';

class StubModel extends Model {
  getConfig() {
    return { modelId: 'stub' };
  }

  async *stream(messages, options) {
    yield { type: 'modelMessageStartEvent', role: 'assistant' };
    yield { type: 'modelContentBlockStartEvent' };
    for await (const text of words(messages.at(-1).content[0].text, options?.cancelSignal)) {
      yield { type: 'modelContentBlockDeltaEvent', delta: { type: 'textDelta', text } };
    }
    yield { type: 'modelContentBlockStopEvent' };
    yield { type: 'modelMessageStopEvent', stopReason: 'endTurn' };
  }
}

export function mount(app, port) {
  const agentFactory = () => new Agent({ model: new StubModel(), printer: false });
  app.use(new A2AExpressServer({ agentFactory, name: 'Writer', description: 'For tests.', port }).createMiddleware());
}
