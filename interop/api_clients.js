// As api_clients.py, with OpenAI's SDK for JavaScript and the Vercel AI SDK. It asks for the fact that was told there.

import assert from "node:assert/strict";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import OpenAI from "openai";
import { z } from "zod";

const [baseURL, apiKey] = process.argv.slice(2);
const client = new OpenAI({ baseURL, apiKey });
const model = createOpenAI({ baseURL, apiKey })("default");
const WEATHER = { name: "weather", parameters: { type: "object", properties: { city: { type: "string" } } } };

async function withCompletions(name, isStreamed) {
  const messages = [];
  async function ask(message) {
    messages.push(message);
    const fields = { model: "default", messages, tools: [{ type: "function", function: WEATHER }] };
    const { completions } = client.chat;
    const completion = isStreamed ? completions.stream(fields).finalChatCompletion() : completions.create(fields);
    messages.push((await completion).choices[0].message);
    return messages.at(-1);
  }
  await ask({ role: "user", content: name });
  const [call] = (await ask({ role: "user", content: "Weather?" })).tool_calls;
  return (await ask({ role: "tool", tool_call_id: call.id, content: "rain" })).content;
}

async function withResponses(name, isStreamed) {
  function ask(input, previous) {
    const tools = [{ type: "function", ...WEATHER }];
    const fields = { model: "default", input, tools, previous_response_id: previous?.id };
    return isStreamed ? client.responses.stream(fields).finalResponse() : client.responses.create(fields);
  }
  const second = await ask("Weather?", await ask(name));
  const { call_id } = second.output.find((item) => item.type === "function_call");
  const { output } = await ask([{ type: "function_call_output", call_id, output: "rain" }], second);
  return output.at(-1).content[0].text;
}

async function withVercel(name, isStreamed) {
  const weather = tool({ inputSchema: z.object({ city: z.literal("Oslo") }), execute: () => "rain" });
  const messages = [];
  async function ask(content) {
    messages.push({ role: "user", content });
    const options = { model, system: "Be brief.", messages, tools: { weather }, stopWhen: stepCountIs(2) };
    const result = isStreamed ? streamText({ ...options, onError: assert.fail }) : await generateText(options);
    const text = await result.text;
    messages.push(...(await result.response).messages);
    return text;
  }
  await ask(name);
  return ask("Weather?");
}

for (const holdChat of [withCompletions, withResponses, withVercel]) {
  for (const isStreamed of [false, true]) {
    const name = `JavaScript, ${holdChat.name}, ${isStreamed ? "streamed" : "whole"}`;
    assert.equal(await holdChat(name, isStreamed), "It rains", name);
    console.log(name);
  }
}
assert.equal((await generateText({ model, prompt: "What is my dog called?" })).text, "Biscuit");
