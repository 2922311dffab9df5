#include "support/prediction.h"

#include <stdio.h>

#include "analysis/whatif.h"

struct subject {
    struct pl_run *run;
    struct pl_paths paths;
    struct pl_study study;
};

static void subject_init(struct subject *subject, bool raw)
{
    assert_no_error(pl_run_open(run_path(), NULL, &subject->run));
    pl_paths_init(&subject->paths, subject->run);
    assert_no_error(pl_study_init(&subject->study, subject->run, NULL));
    pl_study_retime(&subject->study, &subject->paths,
                    (struct pl_retime_options){PL_WHOLE_RUN, raw});
}

static void subject_deinit(struct subject *subject)
{
    pl_study_deinit(&subject->study);
    pl_paths_deinit(&subject->paths);
    pl_run_destroy(subject->run);
}

struct pl_error *try_to_predict(struct changes changes, double *out)
{
    struct pl_question question = {.sets_network = changes.ideal_network || changes.latency > 0 ||
                                                   changes.time_per_kilobyte > 0,
                                   .latency = changes.latency * 1000,
                                   .time_per_byte = changes.time_per_kilobyte};
    if (changes.balance)
        PL_PUSH(question.changes, (struct pl_change){PL_CHANGE_BALANCE, changes.balance});
    if (changes.halve)
        PL_PUSH(question.changes, (struct pl_change){PL_CHANGE_SCALE, changes.halve, 0.5});
    if (changes.zero)
        PL_PUSH(question.changes, (struct pl_change){PL_CHANGE_SCALE, changes.zero, 0});
    struct subject subject PL_CLEANUP(subject_deinit) = {0};
    subject_init(&subject, changes.raw);
    double nanoseconds = 0;
    struct pl_error *error = pl_what_if(&subject.study, &question, &nanoseconds);
    PL_RELEASE(question.changes);
    *out = nanoseconds / 1000;
    return error;
}

double prediction_for(struct changes changes)
{
    double time;
    assert_no_error(try_to_predict(changes, &time));
    return time;
}

const char *doubts(void)
{
    static char text[1000];
    struct subject subject PL_CLEANUP(subject_deinit) = {0};
    pl_texts all PL_CLEANUP(pl_texts_deinit) = {0};
    PL_AUTO_BUFFER lines = {0};
    subject_init(&subject, false);
    pl_study_doubts(&subject.study, &all);
    PL_EACH (doubt, all)
        pl_buffer_printf(&lines, "%s\n", *doubt);
    snprintf(text, sizeof text, "%s", pl_buffer_text(&lines));
    return text;
}
