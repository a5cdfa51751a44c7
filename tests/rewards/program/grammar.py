"""Random programs in the documented subset. Numbers that reach a branch are exact, so rounding never flips one."""

import re

import numpy as np

RANDOM = np.random.default_rng(1)
INPUTS = {
    "x": RANDOM.integers(-4, 5, (24, 4)).astype(np.float32) / 2,
    "k": RANDOM.integers(-2, 5, 24, np.int32),
    "g": RANDOM.integers(0, 4, (24, 3, 3), np.int32),
}

# For each kind of hole, its leaves and then its other forms, with " ; " between them.
FORMS = {
    "N": (  # a number
        "a ; b ; a ; b ; 0 ; 1 ; -2 ; 0.5 ; k ; int(k) ; x[0] ; x[1] ; float(x[2]) ; x[-1] ; y[1] ; g[1, 2]",
        """($N + $N) ; ($N - $N) ; ($N * 2) ; (-$N) ; abs($N) ; min($N, $N) ; max($N, $N) ; ($N if $C else $N) ; $I ; $I
        ($N or $N) ; ($N and $N) ; ($N % 2) ; (4 // float($N)) ; $A[$I] ; $L[$I] ; $L[-1] ; $R[0] ; $R[$I] ; $T[$I % 2]
        $D.get($K, $N) ; $D[$K] ; sum($D.values()) ; max($L, default=$N) ; min($L) ; sorted($L)[0] ; sum($L)
        (1 * late)
        sum(v for v in $A if v > $N) ; ($N if maybe is None else maybe) ; (maybe or $N) ; helper($N) ; $R.sum()
        $R.max() ; $A.min() ; $A.sum() ; $A.mean() ; np.median($A) ; np.ptp($A) ; np.clip($N, -1, $N) ; np.sign($N)
        np.dot($A, x) ; max($L, key=abs) ; min($L, key=lambda v: abs(v - $N)) ; next((v for v in $L if v > $N), $N)
        (lambda u, w=1: u - w)($N) ; math.fmod($N, 2) ; divmod($N, 2)[1] ; math.fsum($L) ; np.floor($N) ; sum($R)
        np.linalg.norm($A, 1) ; float($C) ; ($N * $C) ; (1 + $C) ; {0: $N, 1: $N}.get($I, $N) ; {0: $N, 2: $N}[$I]
        np.maximum($N, $N) ; $A[$I].item() ; sum($S) ; first($L, $N) ; ($N / 2) ; np.sum($L) ; np.max($L) ; pow($I, 2)
        sum(i * v for i, v in enumerate($L)) ; sum(u - v for u, v in zip($L, $L)) ; max(0, *$T) ; np.nansum($R)""",
    ),
    "I": (  # an integer
        "0 ; 1 ; 2 ; -1 ; k ; int(k) ; n ; n ; g[0, 0] ; int(g[2][1]) ; len(items)",
        """int($N) ; round($N) ; math.floor($N) ; math.ceil($N) ; ($I + $I) ; ($I - $I) ; ($I % 3) ; ($I // 2) ; abs($I)
        ($I % int($I)) ; ($I // $I) ; ($I & 3) ; ($I ^ $I) ; ($I >> 1) ; (~$I) ; min($I, 2) ; max($I, 0) ; int($C)
        len($L) ; len($R) ; len($S) ; len($D) ; $A.argmax() ; $R.argmin() ; $M.sum() ; $M[$I % 3, $I] ; $M[$I][0]
        $L.count($N) ; $L.index($N) ; np.count_nonzero($A) ; ($I if $C else $I) ; ($A > $N).sum() ; $M.max(0)[$I]
        np.argwhere($M == $I).sum() ; np.argwhere($M > $I)[0][1] ; np.where($M == $I)[0].sum() ; $R.size ; $M.argmin()
        np.argsort($A, kind='stable')[$I] ; np.flatnonzero($A)[-1] ; $M[$M > $I].sum() ; $M[$I:$I].sum() ; ($I * k)
        sum(r + c for r, c in np.argwhere($M[:2, :2] > $I)) ; sum(range(min(max($I, 0), 3))) ; np.clip($I, 0, 2)
        max(range(4), key=lambda i: $A[i]) ; np.unravel_index($M.argmax(), (3, 3))[1] ; np.sign($I)
        len(np.unique($M))""",
    ),
    "C": (  # a condition
        "(x[0] > 0) ; (k > 1) ; (a < b) ; (float(x[1]) <= 0) ; (n == 1) ; True",
        """($N < $N) ; ($N == $N) ; ($N >= $N) ; ($N != $N) ; ($N < $N <= $N) ; (not $C) ; ($C and $C) ; ($C or $C)
        ($N in $L) ; ($N not in $T) ; ($I in $S) ; ($N in $A) ; ($N in $R) ; ($K in $D) ; bool($L) ; (not $L) ; bool($N)
        (maybe is not None) ; any(v > $N for v in $L) ; all(v != $N for v in $A) ; ($A > $A).any() ; ($R > $N).all()
        ($C & $C) ; ($C ^ $C) ; ($T < $T) ; ($T == $T) ; ($K == $K) ; np.array_equal($A, $A) ; ($L == $L) ; ($L < $L)
        np.isin($I, [0, 2]) ; np.isclose($N, $N) ; ($C if $C else $C) ; np.logical_or($C, $N) ; any($L) ; all($R)""",
    ),
    "A": (  # four floats
        "x ; x ; y ; z",
        """($A + $A) ; ($A - $N) ; ($N - $A) ; ($A * 2) ; (-$A) ; np.abs($A) ; $A[::-1] ; ($A if $C else $A) ; $A.copy()
        np.where($A > $N, $A, $N) ; np.clip($A, $N, 1) ; np.minimum($A, $A) ; np.sort($A) ; np.cumsum($A) ; np.round($A)
        np.roll($A, 1) ; np.array([$N, $N, 0.5, $N]) ; np.concatenate([$A[2:], $A[:2]]) ; np.append($A[1:], $N)
        $A[[0, $I, 1, -1]] ; $A.reshape(2, 2).T.flatten() ; np.full(4, float($N)) ; ($A * ($A > $N)) ; ($A // 1.5)
        np.outer($A, x)[$I] ; np.tile($A[:2], 2) ; np.stack([$A, $A]).max(axis=0) ; np.diff(np.append($A, 0)) ; ($A % 2)
        $A.astype(int).astype(float) ; np.array([v + $N for v in $A]) ; $A[np.argsort($A, kind='stable')]""",
    ),
    "R": (  # floats, as many as the data says
        "x[x > 0] ; x[x != 1] ; x[:k]",
        """$A[$A > $N] ; $A[$I:] ; $A[$I:$I] ; ($R + $N) ; np.abs($R) ; $R[::-1] ; $R[1:] ; $R[:$I] ; np.sort($R)
        np.unique($A) ; np.unique($R) ; $A[np.flatnonzero($A)] ; np.array([v for v in $A if v < $N]) ; np.minimum($R, 1)
        ($R if $C else $R) ; (lambda r: r[r > $N])($R) ; (lambda r: r * r)($R) ; $R[:-1] ; $R[-2:]""",
    ),
    "M": (  # 3x3 integers
        "g ; g ; m",
        """($M + $I) ; $M.T ; $M[::-1] ; np.flip($M, 1) ; np.where($M > $I, $M, $I) ; ($M if $C else $M) ; ($M % 2)
        (g @ $M) ; np.triu($M) ; np.sort($M, axis=0) ; np.abs($M - $M) ; np.indices((3, 3))[1] ; $M.cumsum(1)""",
    ),
    "L": (  # a list of numbers
        "items ; items ; other ; [a, b] ; [1, 2, 0]",
        """[$N] ; [$N, $N] ; ($L + $L) ; $L[1:] ; $L[:$I] ; $L[::-1] ; $L[-2:] ; list($A) ; list($R) ; $A.tolist()
        [v for v in $L if v > $N] ; [v + $N for v in $L] ; sorted($L) ; sorted($L, key=abs, reverse=True) ; list($T)
        ($L if $C else $L) ; ($L or $L) ; list($D.values()) ; list(reversed($L)) ; list(map(abs, $L)) ; sorted($S)
        list(filter(None, $L)) ; [*$L, $N] ; ([$N] * 2) ; $L.copy() ; [u - v for u, v in combinations($L[:3], 2)]
        [u * v for u in $T for v in range(2) if u != v] ; $R.tolist() ; $L[::2][:2] ; $L[$I:$I]""",
    ),
    "T": (  # a pair
        "pair ; (a, 1)",
        "($N, $N) ; ($T if $C else $T) ; min($T, $T) ; sorted([$T, $T])[0] ; $T[::-1] ; divmod($N, 2) ; [$T, $T][$I]",
    ),
    "D": (
        "table ; table ; {'p': a}",
        "{$K: $N, $K: $N} ; {**$D, $K: $N} ; ($D | $D) ; ($D if $C else $D) ; {u: v for u, v in $D.items() if v > $N}",
    ),
    "S": ("seen ; {0, 1}", "{$I, $I} ; set($L) ; ($S | $S) ; ($S & $S) ; ($S - $S) ; {int(v) for v in $A if v > $N}"),
    "K": ("'p' ; 'q' ; key", "($K if $C else $K) ; ['p', 'q', 'r'][$I] ; max($D, key=table.get('_', len))"),
    "F": (  # a rounded number, which is only returned
        "math.sin(a) ; np.tanh(b)",
        """math.sqrt($N) ; math.log($N) ; np.sqrt($N) ; math.exp(-abs($N)) ; (float($N) / float($N)) ; $A.std()
        $R.mean() ; $R.var() ; np.median($R) ; np.linalg.norm($A - $A) ; math.hypot($N, $N) ; math.acos($N) ; $R.prod()
        np.interp($N, [-1, 0, 2], $A[:3]) ; math.dist($T, $T) ; 2.0 ** min($N, 9) ; abs($N) ** 0.5 ; np.mean($L)
        np.average($A, weights=np.abs($A)) ; math.log1p($N) ; np.log(abs($N) + 1) ; np.linalg.norm($R)""",
    ),
    "V": ("a ; b", "a ; b"),
    "E": (  # a statement
        """$V = $N ; $V = $N ; $V += $N ; $V -= $N ; a, b = $N, $N ; a, b = $T ; n = $I ; late = $N ; maybe = $N
        maybe = None ; key = $K ; pair = $T ; soft = $F ; items.append($N) ; other.append($N) ; items = $L ; other = $L
        items += [$N] ; items.extend($T) ; items.sort() ; other.reverse() ; $V = items.pop() ; items.remove($N)
        $V = other.pop($I) ; fixed[$I] = $N ; fixed[$I % 2] += $N ; table[$K] = $N ; table['q'] += $N ; seen.add($I)
        table.setdefault($K, $N) ; $V = table.pop($K, $N) ; table.update($D) ; y[$I] = $N ; y += $N ; y = $A ; z = $A
        z[$A > $N] = $N ; z[:2] = $A[2:] ; z[$I:] = $N ; y[y > $N] += 1 ; z[$I] -= $N ; z -= $A ; m[$I % 3, $I] = $I
        m[$I] += 1 ; m[:, 0] = $M[1] ; m = $M ; m[$M > $I] = $I ; a, *other = $A ; assert $C or $C ; bump(z, items, $N)
        $V = (w := $N) + w ; a, b = $L ; z[[0, 2]] = $N ; m[1][$I] = $N""",
        """if $C:$B ; if $C:$B ; if $C:$B¶else:$B ; if $C:$B¶elif $C:$B¶else:$B ; if $C:$B¶    return $N, table
        if $C:¶    return $N ; if $C and $C:¶    raise ValueError ; for n in range(2):$B ; for a in list($L)[:2]:$B
        for a in $A[:2]:¶    if $C:¶        continue$B ; for b in $T:$B¶    if $C:¶        break ; for a in $R[:2]:$B
        for b in x[2:]:¶    if $C:¶        break¶else:$B ; for n, b in enumerate(list($L)):¶    if $C:¶        break
        for key, a in list($D.items()):$B ; for row in m:¶    row += $I ; if maybe is not None:¶    a = maybe$B
        j = 0¶while j < 2:¶    j += 1¶    if $C:¶        break¶    a += $N
        for b in $T:¶    if $C:¶        return b""",
    ),
}
CHOICES = {kind: [re.split(r" ; |\n *", part) for part in parts] for kind, parts in FORMS.items()}
HEADER = """\
from itertools import combinations
def helper(value):
    if value > 1:
        return 1
    return value * 0.5
def first(values, least):
    for value in values:
        if value >= least:
            return value
    return -1
def bump(array, values, by):
    if by > 0:
        array[0] += by
        values.append(by)
def reward(x, k, g):
    a, b, n, maybe, soft, key, pair = 0, x[3], 1, None, 0.0, 'q', (1, x[2])
    items, other, fixed, table, seen = [1], [0.5, 2], [0, 1], {'q': 1}, {2}
    y, z, m = np.zeros(4), x.copy(), g.copy()
"""
OUTPUTS = {
    **{name: name for name in ("a", "b", "n", "soft", "pair", "fixed", "x", "y", "z", "g", "m")},
    "items": "sum(items), len(items)",
    "other": "sum(i * v for i, v in enumerate(other, 1))",
    "seen": "sum(seen)",
    "key": "key == 'q'",
    "maybe": "maybe or 0",
}


def expand(random, template, depth):
    """`template`, with its holes filled to about `depth` levels. `$B` is an indented block, and `¶` starts a line."""

    def fill(hole):
        if hole[1] == "B":
            lines = (expand(random, "¶$E", depth) for _ in range(random.randint(1, 2)))
            return "".join(lines).replace("\n", "\n    ")
        leaves, others = CHOICES[hole[1]]
        if hole[1] == "E":
            nests = depth > 1 and random.random() < 0.4
            return expand(random, random.choice(others if nests else leaves), depth - nests)
        return expand(random, random.choice(others if depth > 0 and random.random() < 0.6 else leaves), depth - 1)

    return re.sub(r"\$([A-Z])", fill, template.replace("¶", "\n"))


def generate(random):
    """The source of a program that takes `INPUTS`."""
    body = expand(random, "¶$E" * random.randint(1, 4), random.randint(2, 3)).replace("\n", "\n    ")
    if "late" in body:
        body = "\n    if k != 4:\n        late = 1" + body
    if "return" in body:
        return f"{HEADER}{body}\n    return a + b + n + sum(items) + y.sum() + z.sum() + m.sum(), table\n"
    shown = ", ".join(value for name, value in OUTPUTS.items() if name in "abxyzgm" or name in body)
    return f"{HEADER}{body}\n    return {shown}, table\n"
