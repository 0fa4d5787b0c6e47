"""The size of a program, as an interior-point method feels it."""

from lemmalab.verify.kernel.conic import Program
from lemmalab.verify.kernel.flat import all_constraints


def newton_work(program: Program) -> int:
    """About how many multiplications a step of an interior-point method takes."""
    sizes, total = [len(cone.places) for cone in program.variables], 0
    later: list[set[int]] = [set() for _ in sizes]
    for constraint in all_constraints(program):
        entries, width = constraint.cone.shape[0] * constraint.cone.shape[1], sum(sizes[i] for i in constraint.terms)
        total += 10_000 + 20 * entries**2 + entries * width * (entries + width)
        for i in constraint.terms:
            later[i].update(j for j in constraint.terms if j > i)
    for size, neighbours in zip(sizes, later, strict=True):
        total += size * (size + sum(sizes[j] for j in neighbours)) ** 2 + 300 * len(neighbours) ** 2
        if neighbours:
            later[min(neighbours)] |= neighbours - {min(neighbours)}
    return total + sum(each.cone.size for each in program.constraints if each.cone.kind == "zero") * sum(sizes) ** 2
