"""The names that Stan keeps for itself. `stanc --dump-stan-math-signatures` lists those of its library."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


KEYWORDS = _names("""
    for in while repeat until if then else true false target int real complex vector simplex unit_vector
    ordered sum_to_zero_vector sum_to_zero_matrix positive_ordered row_vector matrix complex_vector
    complex_row_vector complex_matrix cholesky_factor_corr cholesky_factor_cov corr_matrix cov_matrix
    column_stochastic_matrix row_stochastic_matrix functions model data parameters quantities transformed
    generated var fvar struct typedef export auto extern static void return break continue print reject
    fatal_error profile lower upper offset multiplier array tuple jacobian get_lp increment_log_prob alignas
    alignof and and_eq asm bitand bitor bool case catch char class compl const constexpr const_cast decltype
    default delete do double dynamic_cast enum explicit float friend goto inline long mutable namespace new
    noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast short
    signed sizeof static_assert static_cast switch template this thread_local throw try typeid typename
    union unsigned using virtual volatile wchar_t xor xor_eq std stan Eigen boost
""")
"""Stan's own words, and those of the C++ that it becomes."""
FUNCTIONS = _names("""
    Phi Phi_approx abs acos acosh add add_diag algebra_solver algebra_solver_newton append_array append_col
    append_row arg asin asinh atan atan2 atanh bessel_first_kind bessel_second_kind beta binary_log_loss
    block cbrt ceil chol2inv cholesky_decompose cholesky_factor_corr_constrain
    cholesky_factor_corr_unconstrain cholesky_factor_cov_constrain cholesky_factor_cov_unconstrain choose
    col cols columns_dot_product columns_dot_self complex_schur_decompose complex_schur_decompose_t
    complex_schur_decompose_u conj corr_matrix_constrain corr_matrix_unconstrain cos cosh
    cov_matrix_constrain cov_matrix_unconstrain crossprod csr_extract csr_extract_u csr_extract_v
    csr_extract_w csr_matrix_times_vector csr_to_dense_matrix cumulative_sum dae dae_tol determinant
    diag_matrix diag_post_multiply diag_pre_multiply diagonal digamma dims distance divide dot_product
    dot_self e eigendecompose eigendecompose_sym eigenvalues eigenvalues_sym eigenvectors eigenvectors_sym
    elt_divide elt_multiply erf erfc exp exp2 expm1 falling_factorial fdim fft fft2 floor fma fmax fmin fmod
    gamma_p gamma_q generalized_inverse generate_laplace_options get_imag get_real gp_dot_prod_cov
    gp_exp_quad_cov gp_exponential_cov gp_matern32_cov gp_matern52_cov gp_periodic_cov head
    hmm_hidden_state_prob hmm_marginal hypergeometric_1F0 hypergeometric_2F1 hypergeometric_3F2
    hypergeometric_pFq hypot identity_matrix inc_beta int_step integrate_1d integrate_ode
    integrate_ode_adams integrate_ode_bdf integrate_ode_rk45 inv inv_Phi inv_cloglog inv_erfc inv_fft
    inv_fft2 inv_inc_beta inv_logit inv_sqrt inv_square inverse inverse_spd is_inf is_nan lambert_w0
    lambert_wm1 laplace_marginal laplace_marginal_tol lbeta lchoose ldexp lgamma linspaced_array
    linspaced_int_array linspaced_row_vector linspaced_vector lmgamma lmultiply log log10 log1m log1m_exp
    log1m_inv_logit log1p log1p_exp log2 log_determinant log_determinant_spd log_diff_exp
    log_falling_factorial log_inv_logit log_inv_logit_diff log_mix log_modified_bessel_first_kind
    log_rising_factorial log_softmax log_sum_exp logical_and logical_eq logical_gt logical_gte logical_lt
    logical_lte logical_negation logical_neq logical_or logit lower_bound_constrain lower_bound_unconstrain
    lower_upper_bound_constrain lower_upper_bound_unconstrain machine_precision map_rect matrix_exp
    matrix_exp_multiply matrix_power max mdivide_left mdivide_left_spd mdivide_left_tri_low mdivide_right
    mdivide_right_spd mdivide_right_tri_low mean min minus modified_bessel_first_kind
    modified_bessel_second_kind modulus multiply multiply_lower_tri_self_transpose negative_infinity norm
    norm1 norm2 not_a_number num_elements ode_adams ode_adams_tol ode_adjoint_tol_ctl ode_bdf ode_bdf_tol
    ode_ckrk ode_ckrk_tol ode_rk45 ode_rk45_tol offset_multiplier_constrain offset_multiplier_unconstrain
    one_hot_array one_hot_int_array one_hot_row_vector one_hot_vector ones_array ones_int_array
    ones_row_vector ones_vector ordered_constrain ordered_unconstrain owens_t pi plus polar
    positive_infinity positive_ordered_constrain positive_ordered_unconstrain pow prod proj qr qr_Q qr_R
    qr_thin qr_thin_Q qr_thin_R quad_form quad_form_diag quad_form_sym quantile rank reduce_sum
    reduce_sum_static rep_array rep_matrix rep_row_vector rep_vector reverse rising_factorial round row rows
    rows_dot_product rows_dot_self scale_matrix_exp_multiply sd segment simplex_constrain
    simplex_unconstrain sin singular_values sinh size softmax solve_newton solve_newton_tol solve_powell
    solve_powell_tol sort_asc sort_desc sort_indices_asc sort_indices_desc sqrt sqrt2 square
    squared_distance std_normal_log_qf std_normal_qf step stochastic_column_constrain
    stochastic_column_unconstrain stochastic_row_constrain stochastic_row_unconstrain sub_col sub_row
    subtract sum sum_to_zero_constrain sum_to_zero_unconstrain svd svd_U svd_V symmetrize_from_lower_tri
    tail tan tanh tcrossprod tgamma to_array_1d to_array_2d to_complex to_int to_matrix to_row_vector
    to_vector trace trace_dot trace_gen_quad_form trace_quad_form transpose trigamma trunc uniform_simplex
    unit_vector_constrain unit_vector_unconstrain upper_bound_constrain upper_bound_unconstrain variance
    wiener_lccdf_unnorm wiener_lcdf_unnorm zeros_array zeros_int_array zeros_row_vector zeros_vector
""")
"""A variable may have one of these names, but another function may not."""
DISTRIBUTIONS = _names("""
    bernoulli bernoulli_logit bernoulli_logit_glm beta beta_binomial beta_neg_binomial beta_proportion
    binomial binomial_logit binomial_logit_glm categorical categorical_logit categorical_logit_glm cauchy
    chi_square dirichlet dirichlet_multinomial discrete_range double_exponential exp_mod_normal exponential
    frechet gamma gaussian_dlm_obs gumbel hypergeometric inv_chi_square inv_gamma inv_wishart
    inv_wishart_cholesky lkj_corr lkj_corr_cholesky lkj_cov logistic loglogistic lognormal multi_gp
    multi_gp_cholesky multi_normal multi_normal_cholesky multi_normal_prec multi_student_t
    multi_student_t_cholesky multinomial multinomial_logit neg_binomial neg_binomial_2 neg_binomial_2_log
    neg_binomial_2_log_glm normal normal_id_glm ordered_logistic ordered_logistic_glm ordered_probit pareto
    pareto_type_2 poisson poisson_log poisson_log_glm rayleigh scaled_inv_chi_square skew_double_exponential
    skew_normal std_normal student_t uniform von_mises weibull wiener wishart wishart_cholesky yule_simon
""")
"""Each has a function with the ending _lpdf or _lpmf."""
