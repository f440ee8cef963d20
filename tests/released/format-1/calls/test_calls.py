import openai
import pytest


@pytest.mark.stillgood(samples=2)
def test_the_model_is_asked():
    messages = [{"role": "user", "content": "It crashes"}]
    reply = openai.OpenAI(max_retries=0).chat.completions.create(model="app", messages=messages)
    assert reply.choices[0].message.content == "bug"
