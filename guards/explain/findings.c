#include "guards/explain/findings.h"

#include "guards/base/strings.h"
#include "guards/explain/wording.h"

#include <stdlib.h>
#include <string.h>

static const char mark_it[] =
    "Call torch._dynamo.mark_dynamic(tensor, index) before the first call, or compile with "
    "dynamic=True. If it is dynamic already, look for len(), int() or range() on that size.";
static const char widen_it[] =
    "Export again with a range that has this size, or pad the input. `shapeguard check MODEL --dim "
    "x.0=MIN..MAX` shows all that the program takes, and shapeguard.torch.export covers a whole "
    "range.";
static const char find_them[] =
    "shapeguard.torch.export finds such sizes in a whole range, with the line that fails, and "
    "`shapeguard sizes MODEL` says which sizes an exported model takes.";
static const char make_it_dynamic[] =
    "If that size should vary, give it a Dim in dynamic_shapes and export again. If it has one, it "
    "is tied to another dimension, or the code fixed it with len(), int() or range().";

static const sg_wording forms[] = {
    {"Could not guard on data-dependent expression {} (unhinted:", "zuf", SG_DATA_DEPENDENT,
     "the code branches on {1}, which is about a float from the data",
     "A trace cannot know which way that goes. Use torch.cond() or torch.where(), or keep the "
     "value in a tensor and do not call item() or float() on it."},
    {"Could not extract specialized integer from data-dependent expression {} (unhinted:", NULL,
     SG_DATA_DEPENDENT, "the code needs {1} as a plain integer, but it depends on the data",
     "The usual causes are int(), len(), range() or a list index on the result of item(), "
     "tolist(), nonzero() or a boolean mask. Use shape[0] and tensor operations such as arange(), "
     "narrow() or index_select(), or pad to a fixed size."},
    {"You marked {} as dynamic but {}constant (1)", NULL, SG_SPECIALIZED,
     "{1} is declared dynamic, but it is 1 in the example", SG_SMALL_EXAMPLE_ADVICE},
    {"You marked {} as dynamic but {}constant (0)", NULL, SG_SPECIALIZED,
     "{1} is declared dynamic, but it is 0 in the example", SG_SMALL_EXAMPLE_ADVICE},
    {"are valid because {} was inferred to be a constant (1)", NULL, SG_SPECIALIZED,
     "{1} is declared dynamic, but it is 1 in the example", SG_SMALL_EXAMPLE_ADVICE},
    {"are valid because {} was inferred to be a constant (0)", NULL, SG_SPECIALIZED,
     "{1} is declared dynamic, but it is 0 in the example", SG_SMALL_EXAMPLE_ADVICE},
    {"0/1 specialized due to hint of {} for dimension {}", NULL, SG_SPECIALIZED,
     "{2} is declared dynamic, but it is {1} in the example", SG_SMALL_EXAMPLE_ADVICE},
    {"but tracing inferred a static shape of {} for dimension {}", NULL, SG_SPECIALIZED,
     "{2} is declared dynamic, but the code is specialized to {1}", SG_SPECIALIZED_ADVICE},
    {"min/max range of {}, conflicting with the inferred min/max range of {}, for {}", NULL,
     SG_OUT_OF_RANGE, "{3} is declared as {1}, but the path that the example took needs {2}",
     "Give an example inside the declared range."},
    {"- {} must be specialized to {} because the guards generated for it are too complex", NULL,
     SG_SPECIALIZED, "PyTorch fixed {1} at {2}, because it could not solve the guards on it",
     "Such guards usually come from // and % in convolutions, pooling and reshapes, and often hold "
     "at every size. Export inside `with shapeguard.torch.assist():`, which proves those that do "
     "and gives a failing size for the others."},
    {"tensor '{}' size mismatch at index {}. expected {}, actual {}", NULL, SG_SPECIALIZED,
     "the code was compiled for size {3} in dimension {2} of {1}, so size {4} compiles it again",
     mark_it},
    {"tensor '{}' stride mismatch at index {}. expected {}, actual {}", NULL, SG_SPECIALIZED,
     "the code was compiled for stride {3} in dimension {2} of {1}, so {4} compiles it again",
     "A stride changes with the sizes after it, and with the layout. Mark those sizes with "
     "torch._dynamo.mark_dynamic(), or pass a contiguous() tensor."},
    {"tensor '{}' rank mismatch. expected {}, actual {}", NULL, SG_SPECIALIZED,
     "the code was compiled for {2} dimensions in {1}, so {3} compile it again",
     "A rank cannot be dynamic. Reshape to one rank before the call."},
    {"tensor '{}' {} mismatch. expected {}", NULL, SG_SPECIALIZED,
     "the code compiles again for another {2} of {1}: it expected {3}",
     "That is not about sizes, so no range mends it. Make it the same in every call."},
    {"Expected input {} = {} to be of the form {}, where", NULL, SG_OUT_OF_RANGE,
     "{1} is {2}, but the program was exported for sizes of the form {3}", widen_it},
    {"Expected input at {} to be >= {}, but got {}", NULL, SG_OUT_OF_RANGE,
     "{1} is {3}, but the program was exported for {2} or more", widen_it},
    {"Expected input at {} to be <= {}, but got {}", NULL, SG_OUT_OF_RANGE,
     "{1} is {3}, but the program was exported for at most {2}", widen_it},
    {"Expected input at {} to be equal to {}, but got {}", NULL, SG_SPECIALIZED,
     "{1} is {3}, but the program takes only {2} there", make_it_dynamic},
    {"Expected input at {} to be a tensor, but got {}", NULL, SG_SPECIALIZED,
     "{1} is {2}, but it was a tensor in the example",
     "Pass the same kinds of arguments, nested in the same way, as the example had."},
    {"Unexpected number of dimensions in input at {} (expected {}), got {})", NULL, SG_SPECIALIZED,
     "{1} is {3}), but the program was exported for {2})",
     "A rank cannot be dynamic. Reshape to the example's rank before the call."},
    {"Runtime assertion failed for expression {} on node", "u", SG_DATA_DEPENDENT,
     "the program was exported on the promise that {1}, and these data break it",
     "The promise comes from torch._check(), or from an operator that needs it. If it leaves a "
     "count one value, look for a literal size after nonzero() or a boolean mask."},
    {"Runtime assertion failed for expression {} on node", NULL, SG_OUT_OF_RANGE,
     "the program needs {1}, and these sizes break it", widen_it},
    {"The size of tensor a ({}) must match the size of tensor b ({}) at non-singleton dimension {}",
     NULL, SG_OUT_OF_RANGE,
     "an operator broadcasts {1} against {2} in dimension {3}, so the model itself fails at these "
     "sizes",
     find_them},
    {"shape '{}' is invalid for input of size {}", NULL, SG_OUT_OF_RANGE,
     "a view of {2} elements as {1} fails, so the model itself does not run at these sizes",
     find_them},
    {"Guard failed: {}", NULL, SG_OUT_OF_RANGE, "the program needs {1}, and these sizes break it",
     widen_it},
};

static const sg_wording unequal_sizes = {
    "{} = {} is not equal to {} = {}", NULL, SG_BAD_EXAMPLE,
    "{1} and {3} are declared with one Dim, but the example has {2} and {4}",
    "One Dim is one size. If the two may differ, give each its own Dim; if one follows from the "
    "other, derive it, as in `total = seq + 1`. Otherwise give an example in which they are "
    "equal."};

/* These follow a compile's number, as in "- 0/1: " or "last reason: 0/1: ". */
static const sg_wording other_reasons[] = {
    {"{}", ".size()", SG_OUT_OF_RANGE,
     "the code was compiled for sizes with {1}, so others compile it again",
     "The code branches on that, or an operator does. Compile under shapeguard.torch.assist() to "
     "drop the guards that always hold, or pad the sizes so that it does."},
    {"{} == {}", NULL, SG_SPECIALIZED,
     "the code was compiled for {1} == {2}, so another value compiles it again",
     "Pass the value as a tensor, or keep it the same in every call."},
};

/* What follows "- 0/1: " or "last reason: ", or NULL. */
static const char *recompile_reason(const char *line) {
    const char *last = strstr(line, "last reason: ");
    last = last ? last + strlen("last reason: ") : NULL;
    for (const char *at = last ? last - 2 : strstr(line, "- "); at; at = strstr(at + 1, "- ")) {
        size_t number = strspn(at + 2, "0123456789/_");
        if (memchr(at + 2, '/', number) && sg_after(at + 2 + number, ": "))
            return at + 4 + number;
    }
    return last;
}

bool sg_read_finding(sg_work *work, const char *line, const char *longer, sg_violation *finding) {
    for (const sg_wording *form = forms; form < forms + SG_COUNT_OF(forms); form++) {
        size_t opening = strcspn(form->pattern, "{");
        if (memmem(line, strlen(line), form->pattern, opening) &&
            (sg_read_wording(work, form, line, finding) ||
             (longer && sg_read_wording(work, form, longer, finding))))
            return true;
    }
    const char *source = strstr(line, " is not equal to ") ? strstr(line, "L[") : NULL;
    if (source && sg_read_wording(work, &unequal_sizes, source, finding))
        return true;
    const char *reason = recompile_reason(line);
    for (size_t i = 0; reason && i < SG_COUNT_OF(other_reasons); i++)
        if (sg_read_wording(work, &other_reasons[i], sg_last_part(work, reason), finding))
            return true;
    return false;
}

/* PyTorch shortens the paths of its own files to what follows `torch/`. */
static bool is_pytorchs(const char *file) {
    static const char *const folders[] = {"_", "<", "fx/", "nn/", "export/", "utils/_", "torch/"};
    for (size_t i = 0; i < SG_COUNT_OF(folders); i++)
        if (sg_after(file, folders[i]))
            return true;
    return strstr(file, "/torch/") || strstr(file, "/shapeguard/torch/") ||
           strstr(file, "/contextlib.py") || strstr(file, "/sympy/");
}

const sg_origin *sg_user_place(sg_work *work, const char *line) {
    sg_origin *place = NULL;
    for (const char *at = strstr(line, ".py"); at; at = strstr(at + 1, ".py")) {
        const char *quoted = sg_after(at, ".py\", line "), *start = at;
        const char *digits = quoted ? quoted : sg_after(at, ".py:");
        while (start > line && !strchr(quoted ? "\"" : " ('\"", start[-1]))
            start--;
        const char *file = sg_copy_string(work, &work->arena, start, (size_t)(at - start) + 3);
        sg_tick(work, strlen(file));
        /* "file.py:12]" is the logger's own place. */
        if (!digits || !sg_is_digit(*digits) || digits[strspn(digits, "0123456789")] == ']' ||
            is_pytorchs(file))
            continue;
        place = SG_NEW_ZEROED(work, sg_origin, 1);
        place->file = file;
        place->line = strtoul(digits, NULL, 10) % INT32_MAX;
    }
    return place;
}
