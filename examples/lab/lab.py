"""Five small MCP servers for a chemistry lab, on ports 8101 to 8105. The science is textbook-simple.

Run `python3 lab.py` for all five, or `python3 lab.py chem` for one. MCP_CHEM_PORT and the like move them.
"""

import asyncio
import math
import os
import re
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

ATOMIC_WEIGHTS = {"H": 1.008, "C": 12.011, "N": 14.007, "O": 15.999, "Na": 22.990, "S": 32.06, "Cl": 35.45}
FIRST_PORT = 8101
SERVERS = {name: MCPServer(name, log_level="WARNING") for name in ("chem", "membrane", "psi4", "pyscf", "md")}
notebook: list[str] = []


@SERVERS["chem"].tool()
def get_molecular_weight(formula: str) -> float:
    """The molecular weight in g/mol of a formula without brackets, such as C2H6O."""
    atoms = re.findall(r"([A-Z][a-z]?)(\d*)", formula)
    is_formula = re.fullmatch(r"([A-Z][a-z]?\d*)+", formula) is not None
    are_known = all(atom in ATOMIC_WEIGHTS for atom, _ in atoms)
    if not is_formula or not are_known:
        raise ValueError(f"give a formula made of {', '.join(ATOMIC_WEIGHTS)}")

    weight = sum(ATOMIC_WEIGHTS[atom] * int(count or 1) for atom, count in atoms)
    return round(weight, 3)


@SERVERS["chem"].tool()
def note_molecule(formula: str) -> str:
    """Adds a molecule to the lab's notebook, and returns all that are in it."""
    notebook.append(formula)
    return ", ".join(notebook)


@SERVERS["membrane"].tool()
def water_flux(permeability: float, pressure_bar: float, osmotic_bar: float) -> float:
    """The flux through a membrane in L/m²h, given its permeability in L/m²h·bar."""
    return permeability * (pressure_bar - osmotic_bar)


@SERVERS["psi4"].tool()
def hydrogen_level(n: int) -> float:
    """The energy in eV of the hydrogen atom's level n."""
    return -13.606 / n**2


@SERVERS["pyscf"].tool()
def huckel_levels(carbons: int) -> list[float]:
    """The Hückel orbital energies of a linear polyene, in units of beta."""
    return [round(2 * math.cos(k * math.pi / (carbons + 1)), 4) for k in range(1, carbons + 1)]


@SERVERS["md"].tool()
async def simulate_bond(steps: int, context: Context) -> float:
    """The stretch of a harmonic bond after some steps. Each takes a second, as a long job would."""
    position = 1.0
    velocity = 0.0
    for step in range(steps):
        velocity -= 0.1 * position
        position += 0.1 * velocity
        await asyncio.sleep(1)
        await context.report_progress(step + 1, steps, "integrating")
    return position


def port_of(name: str) -> int:
    default = FIRST_PORT + list(SERVERS).index(name)
    return int(os.environ.get(f"MCP_{name.upper()}_PORT", default))


async def serve(names: list[str]) -> None:
    servers = [SERVERS[name].run_streamable_http_async(port=port_of(name), streamable_http_path="/") for name in names]
    await asyncio.gather(*servers)


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1:] or list(SERVERS)))
