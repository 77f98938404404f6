"""How the runners tell the user what they are doing, without knowing where it is shown."""


class Progress:
    """Says nothing. The command line has a subclass that does."""

    def stage(self, title: str, total: int | None = None) -> None:
        """Begin a stage of `total` steps, which ends the one before."""

    def step(self, detail: str = "") -> None:
        """Begin the stage's next step."""

    def say(self, message: str) -> None:
        """Show a line that stays."""
