"""Smoothing-spline ANOVA for two classes (Wahba, Wang, Gu, Klein and Klein 1995).

The log odds are f = theta_0 + sum_k Z_k theta_k. A term's component has one or two parts k: its line or its
levels, and its bend away from the line. The features Z_k have mean 0, and are scaled so that |theta_k| is the
part's norm. With y = -1 or +1, a fit minimises

    sum_i w_i log(1 + exp(-y_i f_i)) + sum_k |theta_k|^2 / (2 C_k),        C_k = 1 / (2 lambda_k sum_i w_i).

So C_k is also the prior variance of theta_k, and the search works on log C_k.
"""
