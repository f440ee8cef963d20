import type { Reply } from "./shop";

export function hasItsTopic({ json, topic }: { json: Reply; topic: string }) {
  return [json.topic === topic, `it was filed under ${json.topic}`];
}
