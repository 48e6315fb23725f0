"""The peer "PyTorch": a question put to a ShapeEnv, as `statically_known_true` puts it."""

import ast
import functools
import math
import operator
import signal
import sys
import time

import torch
from torch._dynamo.source import ConstantSource
from torch.fx.experimental import symbolic_shapes
from torch.utils._sympy.numbers import int_oo
from torch.utils._sympy.value_ranges import ValueRanges

NAME = f"PyTorch {torch.__version__}"
MOST_SECONDS = 5
sys.setrecursionlimit(20_000)


def _folding(function):
    return lambda *values: functools.reduce(function, values)


FUNCTIONS = {
    "min": _folding(torch.sym_min),
    "max": _folding(torch.sym_max),
    "all_of": _folding(operator.and_),
    "any_of": _folding(operator.or_),
    "negation": torch.sym_not,
    "math": math,
}


class WithoutBool(ast.NodeTransformer):
    """Python's `and`, `or`, `not` and chains call bool(), which would add a guard."""

    @staticmethod
    def call(name, arguments):
        return ast.Call(ast.Name(name, ast.Load()), arguments, [])

    def visit_BoolOp(self, node):
        name = "all_of" if isinstance(node.op, ast.And) else "any_of"
        return self.call(name, self.generic_visit(node).values)

    def visit_UnaryOp(self, node):
        self.generic_visit(node)
        return self.call("negation", [node.operand]) if isinstance(node.op, ast.Not) else node

    def visit_Compare(self, node):
        sides = [self.visit(side) for side in (node.left, *node.comparators)]
        links = [ast.Compare(sides[i], [op], [sides[i + 1]]) for i, op in enumerate(node.ops)]
        return links[0] if len(links) == 1 else self.call("all_of", links)


@functools.cache
def code_of(text):
    tree = WithoutBool().visit(ast.parse(text, mode="eval"))
    return compile(ast.fix_missing_locations(tree), "question", "eval")


class OutOfTime(BaseException):
    """PyTorch catches Exception while it simplifies."""


def limited(function, *arguments):
    """The function's result, or None if it fails or takes too long."""

    def interrupt(*_):
        raise OutOfTime

    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    try:
        return function(*arguments)
    except (OutOfTime, Exception):
        return None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def new_size(shape_env, name, symbol):
    if "hint" not in symbol:
        size = shape_env.create_unbacked_symint()
        torch._check(size >= symbol["min"] if "min" in symbol else True)
        torch._check(size <= symbol["max"] if "max" in symbol else True)
        return size
    declared = ValueRanges(symbol.get("min", -int_oo), symbol.get("max", int_oo))
    expression = shape_env.create_symbol(
        symbol["hint"],
        ConstantSource(name),
        dynamic_dim=symbolic_shapes.DimDynamic.DYNAMIC,
        constraint_dim=symbolic_shapes.StrictMinMaxConstraint(vr=declared, warn_only=False),
        positive=True if declared.lower > 0 else None,
        do_not_specialize_zero_one=True,
    )
    return shape_env.create_symintnode(expression, hint=symbol["hint"])


def set_up(scope):
    shape_env = symbolic_shapes.ShapeEnv()
    names = {name: new_size(shape_env, name, symbol) for name, symbol in scope["symbols"].items()}
    for fact in scope["assume"]:
        torch._check(eval(code_of(fact), FUNCTIONS, names))
    return names


def evaluate(code, names):
    question = eval(code, FUNCTIONS, names)
    if isinstance(question, bool):
        return question
    return question.node.shape_env._maybe_evaluate_static(question.node.expr)


def ask(names, text):
    """The answer, and the seconds that building and deciding the question took."""
    code = code_of(text)
    start = time.perf_counter()
    value = limited(evaluate, code, names)
    seconds = time.perf_counter() - start
    return ("open" if value is None else str(bool(value)).lower()), seconds
