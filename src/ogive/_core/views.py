"""Data frames, text and notebook displays, as methods of the engine's objects.

The engine knows nothing of tables or HTML. It calls a `Presenter`, which the top of the package
supplies and which loads only when first needed.
"""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol


class Presenter(Protocol):
    def frame_of(self, thing: Any, /) -> Any: ...
    def html_of(self, thing: Any, /) -> str: ...
    def text_of(self, thing: Any, /) -> str: ...


class Viewable:
    _load_presenter: ClassVar[Callable[[], Presenter]]

    def to_frame(self) -> Any:
        """This object as a table.

        Returns
        -------
        polars.DataFrame
            Its `to_pandas()` gives a pandas data frame.

        Examples
        --------
        >>> ogive.Bank([1.0, 1.5], [0.0, -1.0]).to_frame()["a"].to_list()
        [1.0, 1.5]
        """
        return Viewable._load_presenter().frame_of(self)

    def _text(self) -> str:
        return Viewable._load_presenter().text_of(self)

    def _repr_html_(self) -> str:
        return Viewable._load_presenter().html_of(self)
