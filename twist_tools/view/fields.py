"""Controls that both a user and the session write to."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import viser

from twist_tools.errors import InvalidInputError, shortened
from twist_tools.spatial import FloatArray
from twist_tools.view.stage import Post


def on_edit(control: Any, post: Post, action: Callable[[Any], None]) -> None:
    """Post a control's value when a user changes it."""

    @control.on_update
    async def _(event: Any) -> None:
        if event.client:
            post(action, control.value)


class Field:
    """A control for numbers. `numbers` is what was last shown or accepted there, or else None.

    The control's own value may be newer than the session, so it never decides what is written.
    """

    def __init__(self, control: Any, decimals: int, post: Post, action: Callable[[Any], None]):
        self.control, self._decimals, self._action = control, decimals, action
        self.numbers: Any = None
        self._is_refused = False
        on_edit(control, post, self._take)

    def show(self, numbers: FloatArray | Sequence[float] | float) -> None:
        """Write numbers, unless that would round or undo what is being typed."""
        half_digit = 0.5 * 10.0**-self._decimals
        if self._is_refused:
            self._is_refused = False
        elif self.numbers is None or not np.allclose(self.numbers, numbers, 0, half_digit):
            self.numbers = np.round(numbers, self._decimals) + 0.0
            self.control.value = self._format(self.numbers)

    def _take(self, value: Any) -> None:
        self.numbers, self._is_refused = None, True
        numbers = self._parse(value)
        self._action(numbers)
        self.numbers, self._is_refused = numbers, False

    def _parse(self, value: Any) -> Any:
        return value

    def _format(self, numbers: Any) -> Any:
        return float(numbers)


class VectorField(Field):
    """Three numbers as text. viser's numeric fields lose the sign of "-0.3" as it is typed."""

    def __init__(
        self,
        gui: viser.GuiApi,
        label: str,
        decimals: int,
        post: Post,
        action: Callable[[FloatArray], None],
    ) -> None:
        super().__init__(gui.add_text(label, ""), decimals, post, action)

    def _parse(self, value: str) -> FloatArray:
        try:
            x, y, z = map(float, value.strip("[]() ").replace(",", " ").split())
        except ValueError:
            raise InvalidInputError(
                f"{self.control.label} takes three numbers, as in 0.4, -0.3, 0.2; "
                f"got {shortened(value)!r}"
            ) from None
        return np.array([x, y, z])

    def _format(self, numbers: FloatArray) -> str:
        return ", ".join(np.format_float_positional(number, trim="-") for number in numbers)
