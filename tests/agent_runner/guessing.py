"""A task as another package would write it, with its messages in the contract's `Any` arms."""

from google.protobuf.wrappers_pb2 import Int32Value, StringValue

from qagym.errors import InvalidAction
from qagym.tasks import ActionType, State, Task


class GuessingState(State):
    def __init__(self, secret):
        self.secret, self.hint, self.terminated = secret, "", False

    def apply(self, action):
        guess = Int32Value.FromString(action.custom.value).value
        if guess < 0:
            raise InvalidAction("guess a number from 0")
        self.terminated = guess == self.secret
        self.hint = "<b>higher</b>" if guess < self.secret else "no higher"
        return self.raw_score()

    def observe(self, out):
        out.custom.Pack(StringValue(value=self.hint))

    def raw_score(self):
        return float(self.terminated)


class Guessing(Task):
    name, description, rules_version, max_steps = "guessing", "Guess the number.", 1, 5
    action_types = (ActionType("guess", Int32Value, "Names a number."),)

    def pose(self, start, dataset, out):
        out.custom.Pack(Int32Value(value=7))

    def begin(self, problem):
        return GuessingState(Int32Value.FromString(problem.custom.value).value)

    def view(self, observation):
        return {"hint": StringValue.FromString(observation.custom.value).value}
