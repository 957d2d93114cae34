"""Times Gmsh and NGSolve on the bracket's CAD script, with curved cells of order 2.

Prints the seconds, the compliance, and the von Mises stress at the fillet.
"""

import contextlib
import subprocess
import sys
import tempfile
import time

import ngsolve as ng
from netgen.read_gmsh import ReadGmsh

YOUNG, POISSON = 210e3, 0.3
MU = YOUNG / (2 * (1 + POISSON))
LAMBDA = YOUNG * POISSON / ((1 + POISSON) * (1 - 2 * POISSON))

GROUPS = """
Physical Volume("part") = Volume{:};
Physical Surface("clamp") = Surface In BoundingBox{79.99, -1, -1, 80.01, 51, 9};
Physical Surface("load") = Surface In BoundingBox{-1, -1, 69.99, 9, 51, 70.01};
Mesh.MeshSizeMax = 5; Mesh.MeshSizeFromCurvature = 24; Mesh.ElementOrder = 2;
"""


def make_mesh(path):
    with tempfile.TemporaryDirectory() as folder, open(path) as source:
        with open(f"{folder}/part.geo", "w") as script:
            script.write(source.read() + GROUPS)
        command = ["gmsh", "-3", "-v", "0", "-format", "msh22", f"{folder}/part.geo"]
        subprocess.run(command, check=True)
        with contextlib.redirect_stdout(sys.stderr):
            return ng.Mesh(ReadGmsh(f"{folder}/part.msh"))


def stress_of(u):
    return 2 * MU * ng.Sym(ng.Grad(u)) + LAMBDA * ng.Trace(ng.Grad(u)) * ng.Id(3)


def solve(mesh):
    space = ng.H1(mesh, order=2, dim=3, dirichlet="clamp")
    u, v = space.TnT()
    energy = ng.InnerProduct(stress_of(u), ng.Grad(v)).Compile() * ng.dx
    matrix = ng.BilinearForm(energy, symmetric=True).Assemble().mat
    load = ng.LinearForm(-2.5 * v[0] * ng.ds("load")).Assemble().vec
    field = ng.GridFunction(space)
    field.vec.data = matrix.Inverse(space.FreeDofs(), inverse="sparsecholesky") * load
    deviator = ng.Deviator(stress_of(field))
    von_mises = ng.sqrt(1.5 * ng.InnerProduct(deviator, deviator))
    return ng.InnerProduct(load, field.vec), von_mises(mesh(9.75, 25, 9.75))


start = time.perf_counter()
with ng.TaskManager():
    results = solve(make_mesh(sys.argv[1]))
print(time.perf_counter() - start, *results)
