"""Gymnasium environments. Importing this registers every task, other packages' too, as `qagym/NAME-vRULES_VERSION`."""

import gymnasium

from qagym.gym.env import TaskEnv, env_id, env_spec
from qagym.gym.vector import TaskVectorEnv
from qagym.tasks import all_tasks

__all__ = ["TaskEnv", "TaskVectorEnv", "env_id"]

gymnasium.registry.update({env_id(name): env_spec(name) for name in all_tasks()})
