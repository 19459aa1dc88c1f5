"""Writes a job's prompts and plays each row as SkyRL's generator does, which is no part of skyrl-gym."""

import os

from tests.conformance.drivers import main


def play(row, client, max_turns):
    import skyrl_gym

    prompt, name = row.pop("prompt"), row.pop("env_class")
    with skyrl_gym.make(name, env_config={}, extras=row | {"max_turns": max_turns}) as env:
        (chat, _), rewards, done = env.init(prompt), [], False
        while not done:
            reply = client.chat.completions.create(model=os.environ["MODEL_NAME"], messages=chat).choices[0].message
            step = env.step(reply.content)
            chat, done = [*chat, {"role": "assistant", "content": reply.content}, *step["observations"]], step["done"]
            rewards.append(step["reward"])
        return {"rewards": rewards, "metrics": env.get_metrics()}


def do(job):
    import pyarrow.parquet
    from openai import OpenAI
    from skyrl_gym.metrics import aggregate_for_environment

    from qagym.harnesses.skyrl import write_prompts

    max_turns = job.pop("max_turns", 100)
    write_prompts("prompts.parquet", **job)
    client = OpenAI(base_url=os.environ["API_BASE_URL"], api_key="none")
    episodes = [play(row, client, max_turns) for row in pyarrow.parquet.read_table("prompts.parquet").to_pylist()]
    return {"episodes": episodes, "means": aggregate_for_environment("qagym", [one["metrics"] for one in episodes])}


main(do)
