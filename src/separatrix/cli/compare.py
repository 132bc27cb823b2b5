"""`separatrix compare`: one row of the n_co paper's Tables 1 and 2, with our own bounds beside it."""

from separatrix.cli.arguments import (
    NO_COLUMNS,
    USUAL_READING,
    Columns,
    DataFile,
    Jobs,
    Json,
    Reading,
    Seconds,
    Seed,
    read_search,
)
from separatrix.cli.outputs import Outputs
from separatrix.cli.progress import compile_notice, live_bounds
from separatrix.cli.source import Source
from separatrix.core.errors import Interrupted


def compare(
    file: DataFile,
    /,
    *,
    columns: Columns = NO_COLUMNS,
    time_limit: Seconds = 10,
    seed: Seed = 0,
    jobs: Jobs = -1,
    json: Json = False,
    reading: Reading = USUAL_READING,
) -> None:
    """Count and time the methods of Christmann, Fischer and Joachims, beside the search of `analyze`.

    Parameters
    ----------
    time_limit
        Seconds for each method, not counting reading and compiling; inf lets each run to its end.
    """
    limit = read_search(time_limit, seed, jobs)
    outputs = Outputs(file)
    X, y, options = Source(file, columns, reading).call()

    from separatrix.fewest.compare import compare
    from separatrix.table.reading import read_data

    with compile_notice():
        result = compare(
            read_data(X, y, **options),
            lambda: live_bounds(limit),
            time_limit=limit,
            n_jobs=jobs,
            random_state=seed,
        )
    outputs.deliver(result.to_json if json else result.__str__)
    if result.interrupted:
        raise Interrupted(result)
