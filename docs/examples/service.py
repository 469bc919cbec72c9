"""A registry inside a FastAPI service. Run it with ``uvicorn service:app``."""

from typing import Any

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

import fiedler as fd

app = FastAPI()
# Only native routines release the GIL and can be stopped, so the service offers no others.
registry = fd.Registry(fd.Config(threads=1, limits={"memory": "1GB"}))
OFFERED = ("leiden", "louvain", "spectral")


class Job(BaseModel):
    edges: list[tuple[str, str]]
    params: dict[str, Any] = {}


@app.get("/detectors")
async def detectors():
    """Each detector's JSON Schema, from which a client can build a form."""
    return {name: registry.algorithms("detector")[name].model_json_schema() for name in OFFERED}


@app.post("/detectors/{name}")
def detect(name: str, job: Job):
    """FastAPI runs a plain function on a thread, so the event loop stays free."""
    if name not in OFFERED:
        raise HTTPException(404, f"the detectors are {', '.join(OFFERED)}")
    try:
        params = registry.algorithms("detector")[name](**job.params)
        with fd.control(timeout=60, progress=False):
            found = registry.detect(job.edges, params, backend="native")
    except fd.InputError as error:
        raise HTTPException(422, str(error)) from None
    except fd.CancelledError:
        raise HTTPException(504, "the detection took too long") from None
    return found.to_dict()
