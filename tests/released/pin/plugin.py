"""The plug-in in the pinned data folder: a service with one capability, and a planner."""

from helix_operator.plugins import (
    Context,
    Move,
    Scene,
    Use,
    capability,
    observer,
    planner,
    service,
)


@service(id="disks", mode="approval_required", capabilities=["grow_disk"])
class Disks:
    @observer("disk.full")
    def full(self, payload: dict) -> Use:
        return Use("grow_disk", {"name": payload["name"]})

    @capability(key="grow-{name}")
    def grow_disk(self, context: Context, name: str) -> str:
        """Give a disk more room."""
        with (context.workspace / f"grown-{name}").open("a") as log:
            log.write("grown\n")
        return f"{name} has grown."


@planner()
def greeter(scene: Scene) -> Move:
    if scene.state is None:
        question = Use("helix_ask", {"question": "Whom shall I greet?"})
        return Move([question], state={"greeting": "Hello"})
    summary = f"{scene.state['greeting']}, {scene.results[0].output}"
    return Move([Use("helix_finish", {"summary": summary})])
