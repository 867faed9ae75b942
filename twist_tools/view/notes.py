"""The panel's messages, as HTML in which every name and message is escaped."""

from collections.abc import Iterable
from html import escape

from twist_tools.view.session import MAX_PAIRS, Session

GOOD, BAD, WARNING, PLAIN = "#2b8a3e", "#c92a2a", "#b35c00", "#495057"


def note(colour: str, title: str, lines: Iterable[str] = (), height: str = "auto") -> str:
    """Return a card. One with a `height` keeps it, so that the controls below it stay put."""
    style = (
        f"margin: 0 0.6em 0.6em; padding: 0.4em 0.7em; border-left: 4px solid {colour}; "
        f"background: {colour}12; font-size: 0.82em; line-height: 1.4; overflow-wrap: anywhere; "
        f"height: {height}; overflow-y: auto"
    )
    body = "".join(f"<div>{escape(line)}</div>" for line in lines)
    heading = f'<b style="color: {colour}">{escape(title)}</b>'
    return f'<div role="status" style="{style}">{heading}{body}</div>'


def goal_note(session: Session, contacts: list[tuple[str, str]]) -> str:
    lines = [f"{a} touches {b}" for a, b in contacts] + ["…"] * (len(contacts) == MAX_PAIRS)
    count = len(session.solutions)
    which = f"Solution {session.index + 1} of {count}"
    if session.failure:
        colour, title, lines = WARNING, "No solution", [session.failure, *lines]
    elif contacts:
        colour, title = BAD, f"{which} collides; the others are clear"
        title = title if count > 1 else "Every solution found collides"
    else:
        colour, title = GOOD, f"{which} is clear" if session.scene else which
        lines = ["Joints: " + ", ".join(f"{round(q, 2) + 0.0:.2f}" for q in session.q)]
        lines += [] if session.scene else ["Collisions are not checked."]
    return note(colour, title, lines, "6.6em")


def plan_note(session: Session) -> str:
    plan = session.plan
    if plan and plan.success:
        return note(GOOD, f"Planned: the motion takes {plan.duration:.2f} s")
    if plan:
        message = plan.message.removeprefix("waypoint 0: ")
        return note(BAD, f"Refused: {plan.status.name}", [message])
    if session.is_at_start:
        return note(PLAIN, "", ["Move the goal, and then plan the way to it."])
    return note(PLAIN, "", ["A plan starts from the pale arm."])
