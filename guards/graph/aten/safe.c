/* Operators whose values are not followed, and that need no more of their sizes and numbers than
 * PyTorch guards while it traces. An operator that no table has is never taken to be safe. */
#include "guards/graph/aten/rules.h"

const sg_aten_row sg_aten_safe_rows[] = {
    /* Element by element. */
    {"__iand__ __ior__ __ixor__ __invert__ __lshift__ __rshift__ __ilshift__ __irshift__ "
     "bitwise_left_shift bitwise_right_shift absolute acos acosh addcdiv addcmul angle asin "
     "asinh atan atan2 atanh celu complex conj copysign cos cosh deg2rad digamma divide elu erf "
     "erfc erfinv exp2 expm1 fix float_power fmax fmin frac gcd gelu greater greater_equal "
     "hardshrink hardsigmoid hardswish hardtanh heaviside hypot imag isclose isfinite isinf "
     "isnan isneginf isposinf lcm ldexp leaky_relu lerp less less_equal lgamma log10 log1p log2 "
     "log_sigmoid logaddexp logit mish multiply nan_to_num negative not_equal polar positive "
     "prelu rad2deg real relu6 rsqrt selu sgn sigmoid signbit silu sin sinc sinh softplus "
     "softshrink square subtract tan tanh threshold trunc xlogy",
     NULL, 0, SG_MAY_VIEW},
    /* Along axes. */
    {"_log_softmax _safe_softmax _softmax aminmax bucketize cosine_similarity count_nonzero "
     "cummax cummin cumprod diff glu isin linalg_cross linalg_norm linalg_vector_norm "
     "log_softmax logcumsumexp logsumexp mean median nanmean nansum norm softmax std std_mean "
     "trace var var_mean argwhere nonzero_numpy _unique2 unique_consecutive unique_dim equal "
     "allclose",
     NULL, 0, SG_MAY_VIEW},
    /* Products, layers and losses. */
    {"_cdist_forward _pdist_forward addbmm addmm addmv addr baddbmm bilinear bmm cdist dot "
     "einsum inner kron linear matmul mm mv outer pairwise_distance tensordot conv1d conv2d "
     "conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution _convolution "
     "_native_batch_norm_legit _native_batch_norm_legit_functional "
     "_native_batch_norm_legit_no_training batch_norm group_norm instance_norm layer_norm "
     "native_batch_norm native_group_norm native_layer_norm rms_norm _fused_rms_norm "
     "_weight_norm _weight_norm_interface alpha_dropout dropout feature_alpha_dropout "
     "feature_dropout native_dropout scaled_dot_product_attention "
     "_scaled_dot_product_attention_math _scaled_dot_product_flash_attention_for_cpu "
     "_scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention "
     "_native_multi_head_attention _transformer_encoder_layer_fwd gru lstm rnn_relu rnn_tanh "
     "gru_cell lstm_cell rnn_relu_cell rnn_tanh_cell binary_cross_entropy "
     "binary_cross_entropy_with_logits huber_loss kl_div l1_loss mse_loss smooth_l1_loss",
     NULL, 0, SG_MAY_VIEW},
    /* Images and signals. */
    {"_adaptive_avg_pool2d _adaptive_avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d "
     "adaptive_avg_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d avg_pool1d "
     "avg_pool2d avg_pool3d max_pool1d max_pool2d max_pool3d affine_grid_generator grid_sampler "
     "grid_sampler_2d grid_sampler_3d channel_shuffle col2im im2col pixel_shuffle "
     "pixel_unshuffle reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d "
     "replication_pad2d replication_pad3d upsample_bicubic2d upsample_bilinear2d "
     "upsample_linear1d upsample_nearest1d upsample_nearest2d upsample_nearest3d "
     "upsample_trilinear3d _upsample_bicubic2d_aa _upsample_bilinear2d_aa "
     "_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d _fft_c2c "
     "_fft_c2r _fft_r2c fft_fft fft_fft2 fft_fftn fft_ifft fft_ifft2 fft_ifftn fft_irfft "
     "fft_irfft2 fft_irfftn fft_rfft fft_rfft2 fft_rfftn fft_fftshift fft_ifftshift stft "
     "torchvision.roi_align",
     NULL, 0, SG_MAY_VIEW},
    /* Shapes. */
    {"alias_copy atleast_1d atleast_2d atleast_3d block_diag broadcast_tensors cartesian_prod "
     "column_stack diag diag_embed diagonal_copy dstack expand_copy fliplr flipud hstack "
     "moveaxis permute_copy rot90 slice_copy split_copy split_with_sizes_copy swapaxes swapdims "
     "t_copy tensor_split transpose_copy unbind_copy unsafe_chunk unsafe_split view_as_complex "
     "view_as_real vstack bartlett_window blackman_window hamming_window hann_window "
     "kaiser_window eye linspace logspace tril_indices triu_indices",
     NULL, 0, SG_MAY_VIEW},
    /* They only read, or say what the contract has from the archive's asserts. */
    {"_assert_scalar _assert_tensor_metadata _local_scalar_dense item is_nonzero "
     "sym_constrain_range sym_constrain_range_for_size sym_is_contiguous sym_numel sym_size "
     "sym_storage_offset sym_stride _operator.getitem",
     NULL, 0, SG_MAY_VIEW},
    /* Random numbers, and memory as it is found. */
    {"bernoulli binomial cauchy exponential geometric log_normal normal normal_functional "
     "poisson rand rand_like randint randint_like randn randn_like rrelu uniform empty "
     "empty_like empty_permuted empty_strided new_empty new_empty_strided",
     NULL, 0, SG_DRAWS},
    {0}};
