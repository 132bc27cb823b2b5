"""Kernel classifiers: kernels, solvers, tuning criteria, the search, and the decision rule.

Throughout, y is -1 or +1, f = b + sum_j c_j K(., x_j), and a fit minimises

    sum_i w_i loss(y_i f_i) + c'Kc / (2 C),        C = 1 / (2 lambda sum_i w_i).
"""
