"""From format 2 to format 3, in which the series model is another."""

from streamdepth.series import format_2
from streamdepth.series.options import SeriesOptions
from streamdepth.snapshot.container import Description
from streamdepth.snapshot.kinds import tables_of


def upgrade(old: Description) -> Description:
    if old["kind"] == "keyed":
        monitors = [(key, upgrade(monitor)) for key, monitor in old["monitors"]]
        return old | {"monitor": upgrade(old["monitor"]), "monitors": monitors}
    if old["kind"] != "series":
        return old
    options = SeriesOptions(**tables_of(old)["series"])
    return old | {"sections": format_2.upgrade(options, old["sections"])}
