// words yields a stub model's answer. The prompt is the address of the test's model,
// which gives one word for each request and 204 at the end. Like a real provider's
// client, it hangs up if the framework aborts the signal.
export async function* words(prompt, signal) {
  for (;;) {
    const reply = await fetch(prompt, { signal });
    if (reply.status !== 200) return;
    yield await reply.text();
  }
}
