import { BaseLlm, LlmAgent, bearerTokenUserBuilder, toA2a } from '@google/adk';
import { words } from './model.js';

const response = (text, partial) => ({ content: { role: 'model', parts: [{ text }] }, partial });

class StubModel extends BaseLlm {
  async *generateContentAsync(request, stream, signal) {
    let whole = '';
    for await (const word of words(request.contents.at(-1).parts[0].text, signal)) {
      whole += word;
      if (stream) yield response(word, true);
    }
    yield response(whole, false);
  }
}

export async function mount(app, port) {
  const agent = new LlmAgent({ name: 'writer', description: 'For tests.', model: new StubModel({ model: 'stub' }) });
  await toA2a(agent, { app, host: '127.0.0.1', port, authentication: bearerTokenUserBuilder(process.env.AGENT_TOKEN) });
}
