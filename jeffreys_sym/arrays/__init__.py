"""SymPy nodes for arrays whose size is a symbol: sums over rows, design matrices and covariances.

Every node is a commutative scalar, so SymPy and the algebra handle it as they would any unknown function.
A block of a metric or of a gradient is written as its general entry, in index notation: XᵀWZ is Σᵢ wᵢ Xᵢⱼ Zᵢₖ.
"""
