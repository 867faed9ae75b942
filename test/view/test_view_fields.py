"""A field's text, when the page is redrawn while a user types."""

from importlib import import_module
from types import SimpleNamespace

import pytest

from twist_tools import InvalidInputError

pytest.importorskip("viser", reason="needs the extra `view`")
fields = import_module("twist_tools.view.fields")


class Typist:
    """A text control, whose edits wait in a queue as they do for the page's thread."""

    def __init__(self):
        self.label, self.value, self.queue, self.taken = "xyz", "", [], []
        gui = SimpleNamespace(add_text=lambda *_: self)
        self.field = fields.VectorField(gui, "xyz", 3, self.post, self.taken.append)
        self.field.show([0.12345, -0.0001, 2])

    def on_update(self, callback):
        self.callback = callback

    def post(self, *request):
        self.queue.append(request)

    def type(self, text):
        self.value = text
        with pytest.raises(StopIteration):
            self.callback(SimpleNamespace(client=True)).send(None)

    def take(self):
        action, text = self.queue.pop(0)
        action(text)
        return self.taken[-1]


def test_a_late_redraw_leaves_newer_text():
    typist = Typist()
    assert typist.value == "0.123, 0, 2"
    typist.type("1, 2, -0")
    typist.type("1, 2, -0.3")
    typist.field.show([0.12345, -0.0001, 2])  # a frame of a motion
    typist.field.show(typist.take())
    assert typist.value == "1, 2, -0.3"
    assert typist.take().tolist() == [1, 2, -0.3]
    typist.field.show([1, 2, 0.5])  # a drag
    assert typist.value == "1, 2, 0.5"


@pytest.mark.parametrize("text", ["", "1, 2", "1, 2, -", "0,1 0,2 0,3", "1 2 3 m"])
def test_refused_text_stays_beside_its_refusal_and_no_longer(text):
    typist = Typist()
    typist.type(text)
    with pytest.raises(InvalidInputError, match="xyz takes three numbers"):
        typist.take()
    typist.field.show([0.12345, -0.0001, 2])
    assert typist.value == text and not typist.taken
    typist.field.show([0.12345, -0.0001, 2])
    assert typist.value == "0.123, 0, 2"
