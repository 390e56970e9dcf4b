from inspect_ai import eval as evaluate
from inspect_ai.model import ModelOutput, ModelUsage, get_model

from examples import inspect_tasks


def test_the_tasks_give_the_scores_of_run(benchmarked, model):
    def answer(messages, *_):
        output = ModelOutput.from_content("mockllm", model(*(message.text for message in messages)))
        output.usage = ModelUsage()  # or the mock would fetch a tokenizer to count with
        return output

    game, scores = benchmarked
    task = getattr(inspect_tasks, game)(games=2)
    (log,) = evaluate(task, model=get_model("mockllm/model", custom_outputs=answer, memoize=False), display="none")
    assert {sample.id: sample.scores["game_score"].value for sample in log.samples} == scores
    assert log.results.scores[0].metrics["mean" if game == "snake" else "all"].value == sum(scores.values()) / 2
