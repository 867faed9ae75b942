"""The server, and the one thread that acts on what its pages ask."""

import io
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, NoReturn

import viser

from twist_tools.errors import TwistToolsError
from twist_tools.view.model import Model
from twist_tools.view.panel import Panel
from twist_tools.view.session import Session
from twist_tools.view.stage import Stage

HOST = "127.0.0.1"
FRAME_TIME = 1 / 30  # s between the frames of a motion
PANEL_WIDTH = 384  # pixels


class Request(NamedTuple):
    action: Callable[..., None]
    arguments: tuple[Any, ...]
    is_drag: bool

    def is_replaced_by(self, following: "Request | None") -> bool:
        """Of the values that a control sends in a row, only the last counts. Every press does."""
        return bool(self.arguments and following and following.action == self.action)


class LoopbackServer(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Do nothing. Any client may ask for this, and viser would open a public tunnel."""


class Page:
    """Serves a session on loopback, at `port` or the next free one."""

    def __init__(self, session: Session, model: Model, port: int, notes: list[str]) -> None:
        self._session = session
        self._requests: SimpleQueue[Request] = SimpleQueue()
        self._began: float | None = None  # when the motion that is playing did
        self._error = ""
        with redirect_stdout(io.StringIO()):  # viser's banner
            self._server = server = LoopbackServer(HOST, port, session.chain.robot.name, False)
        self.url = f"http://{HOST}:{server.get_port()}"
        server.gui.configure_theme(show_logo=False, show_share_button=False)
        server.gui.main_panel.dock_right()
        server.gui.main_panel.set_width(PANEL_WIDTH)  # the theme's width may come after the docking
        self._stage = Stage(server, session, model, self._post)
        self._panel = Panel(server.gui, session, self._post, self._plan)
        self._draw(is_drag=False)
        self._panel.show_warnings(notes + model.warnings)

    def serve(self) -> NoReturn:
        while True:
            try:
                requests = [self._requests.get(timeout=FRAME_TIME if self._began else None)]
            except Empty:
                self._advance()
                continue
            while not self._requests.empty():
                requests.append(self._requests.get())
            self._began, self._error = None, ""
            for request, following in zip(requests, [*requests[1:], None], strict=True):
                if not request.is_replaced_by(following):
                    self._act(request)
            self._draw(requests[-1].is_drag and not self._error)

    def close(self) -> None:
        with redirect_stdout(io.StringIO()):
            self._server.stop()

    def _post(self, action: Callable[..., None], *arguments: Any, is_drag: bool = False) -> None:
        self._requests.put(Request(action, arguments, is_drag))

    def _act(self, request: Request) -> None:
        try:
            request.action(*request.arguments)
        except TwistToolsError as error:
            self._error = str(error)

    def _plan(self, path: str) -> None:
        """Plan, unless something else is asked meanwhile, and begin to play."""
        self._panel.show_planning()
        self._session.make_plan(path, lambda: not self._requests.empty())
        self._began = time.monotonic()

    def _advance(self) -> None:
        assert self._began
        elapsed = time.monotonic() - self._began
        self._session.seek(elapsed)
        if self._session.time < elapsed:
            self._began = None
        self._draw(is_drag=False)

    def _draw(self, is_drag: bool) -> None:
        contacts = self._session.contacts()
        with self._server.atomic():
            self._stage.draw(contacts)
            self._panel.draw(contacts, self._error)
            if not is_drag:
                self._stage.place_handles()
        self._server.flush()
