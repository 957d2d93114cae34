"""NGSolve's side of bench/wide/fem.lua."""

import contextlib

import ngsolve as ng
from ngsolve.meshes import MakeStructured3DMesh

ng.ngsglobals.msg_level = 0
smooth = ng.sin(3 * ng.x + 1) * ng.cos(2 * ng.y) + ng.z * ng.z


def threads(mesh):
    """They cost more to start than a small mesh's work, and spin until they are stopped."""
    return ng.TaskManager() if mesh.ne > 1000 else contextlib.nullcontext()


def box(side, simplices=False):
    return MakeStructured3DMesh(hexes=not simplices, nx=side, ny=side, nz=side)


def space(mesh, order, components=1):
    with threads(mesh):
        kind = ng.H1 if components == 1 else ng.VectorH1
        return kind(mesh, order=order, dirichlet="back")


def interpolate(space, function=smooth):
    with threads(space.mesh):
        u = ng.GridFunction(space)
        u.Set(function, dual=True)
        return u


def source(space, measure=ng.dx):
    with threads(space.mesh):
        return ng.LinearForm(smooth * space.TestFunction() * measure).Assemble()


def integrate(function, mesh, **options):
    with threads(mesh):
        return ng.Integrate(function, mesh, **options)


def laplace(space):
    u, v = space.TnT()
    with threads(space.mesh):
        return ng.BilinearForm(ng.grad(u) * ng.grad(v) * ng.dx).Assemble().mat


def apply(operator, u, into):
    with threads(u.space.mesh):
        into.data = operator * u.vec


def conduction(space):
    u, v = space.TnT()
    return ng.BilinearForm(((1 + u * u) * ng.grad(u) * ng.grad(v)).Compile() * ng.dx)


def residual(form, u, into):
    with threads(u.space.mesh):
        form.Apply(u.vec, into)


def linearize(form, u, into):
    with threads(u.space.mesh):
        form.AssembleLinearization(u.vec)
        into.data = form.mat * u.vec


def solve(mesh):
    """By sparse Cholesky on a small mesh, and else by conjugate gradients."""
    V = space(mesh, 2)
    u, v = V.TnT()
    with threads(mesh):
        a = ng.BilinearForm(ng.grad(u) * ng.grad(v) * ng.dx, symmetric=True)
        f = ng.LinearForm(v * ng.dx).Assemble()
        if mesh.ne <= 1000:
            inverse = a.Assemble().mat.Inverse(V.FreeDofs(), "sparsecholesky")
        else:
            jacobi = a.Assemble().mat.CreateSmoother(V.FreeDofs())
            inverse = ng.CGSolver(a.mat, jacobi, tol=1e-8, maxiter=10000)
        return (inverse * f.vec).Evaluate()


def probe(u, points):
    with threads(u.space.mesh):
        return u(u.space.mesh(*points.T))


def refine(mesh):
    copy = mesh.ngmesh.Copy()
    copy.Refine()
    return ng.Mesh(copy)
