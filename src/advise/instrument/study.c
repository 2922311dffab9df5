#include "advise/instrument/study.h"

#include "base/text.h"

uint32_t pl_add_text(struct pl_unit *unit, const char *text)
{
    uint64_t hash = pl_hash_text(0, text);
    uint32_t known = pl_map_get(&unit->text_index, hash, strlen(text));
    if (known != PL_NONE)
        return known;
    pl_map_set(&unit->text_index, hash, strlen(text), known = (uint32_t)unit->texts.count);
    pl_buffer_add(&unit->texts, text, strlen(text) + 1);
    return known;
}

struct pl_role pl_role_of(const struct pl_study *study, LLVMValueRef instruction)
{
    uint32_t index = pl_map_get(&study->role_index, (uintptr_t)instruction, 0);
    return index == PL_NONE ? (struct pl_role){0} : study->roles.at[index];
}

void pl_set_role(struct pl_study *study, LLVMValueRef instruction, struct pl_role role)
{
    *PL_FIND_OR_ADD(study->roles, study->role_index, (uintptr_t)instruction, 0) = role;
}

void pl_study_init(struct pl_study *study, struct pl_unit *unit, LLVMValueRef function)
{
    PL_AUTO_FREE char *file = pl_file_of(function);
    *study = (struct pl_study){unit, function,
                               !*file || pl_matches(file, "/usr/include/* /usr/lib/*") ||
                                   strstr(file, "/include/c++/")};
    pl_open_extremes(unit, function);
    pl_flow_init(&study->flow, function);
    pl_find_variables(study);
    pl_find_updates(study);
    pl_plan_loops(study);
}

void pl_study_deinit(struct pl_study *study)
{
    PL_EACH (variable, study->variables) {
        free(variable->name);
        PL_RELEASE(variable->is_live);
    }
    PL_EACH (loop, study->loops)
        PL_RELEASE(loop->members);
    PL_RELEASE(study->variables);
    PL_RELEASE(study->roles);
    PL_RELEASE(study->loops);
    pl_map_deinit(&study->variable_index);
    pl_map_deinit(&study->role_index);
    pl_flow_deinit(&study->flow);
}
