import OpenAI from "openai";

const POLICIES = {
  refund: "Refunds reach your card within 5 days.",
  delivery: "Delivery costs 4 euros.",
};

export interface Reply {
  topic: string;
  answer: string;
}

const client = new OpenAI({ apiKey: process.env.OPENAI_API_KEY ?? "none" });

export async function answer({ question }: { question: string }): Promise<Reply> {
  const found = Object.entries(POLICIES).find(([topic]) => question.toLowerCase().includes(topic));
  if (!found) return { topic: "other", answer: "A colleague will write to you." };
  const [topic, policy] = found;
  const reply = await client.chat.completions.create({
    model: "gpt-5-mini",
    messages: [
      { role: "system", content: "Answer in one short sentence, from the policy." },
      { role: "user", content: `Policy: ${policy}\nQuestion: ${question}` },
    ],
  });
  return { topic, answer: reply.choices[0].message.content ?? "" };
}
