"""What the tasks that give whole rows classes or labels have in common."""

from foldwise.core.task import Task
from foldwise.tasks.decisions import Decision, Labels, Values


class Classification(Task):
    def decision(self, wants: str) -> type[Decision]:
        return Values if wants == "score" else Labels
