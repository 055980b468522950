/// @file
/// Texts, floods, variables and folders. The host makes every byte of them.
///
/// ```c
/// sc_folder folder = sc_subfolder(SCRATCH_SAMPLE_SPACES);
/// sc_probe visitor = sc_new_probe("visitor");
/// sc_finish(sc_run(sc_then(sc_cd(folder), visitor)));
/// sc_expect(sc_starts_in(visitor, folder));
/// ```
#pragma once

#include "handles.h"

#define SC_AT(...) ((sc_folder){scratch_new_folder(&(scratch_place_t){__VA_ARGS__})})
/// An awkward string, between random words.
SC_API sc_text sc_sample(scratch_sample_t kind) { return (sc_text){scratch_new_text(kind)}; }
/// A random word.
SC_API sc_text sc_token(void) { return sc_sample(SCRATCH_SAMPLE_PLAIN); }
/// Padding of this many bytes.
SC_API sc_text sc_filler(uint32_t bytes, bool multi_line) { return (sc_text){scratch_new_filler(bytes, multi_line)}; }
/// Output of this shape and this many bytes.
SC_API sc_flood sc_new_flood(scratch_shape_t shape, uint64_t n) { return (sc_flood){scratch_new_flood(shape, n)}; }
/// A variable with a new name, and a value of this kind.
SC_API sc_variable sc_new_variable(scratch_sample_t value) { return (sc_variable){scratch_new_variable(value)}; }
/// A variable that every runner is started with.
SC_API sc_variable sc_planted(scratch_planted_t kind) { return (sc_variable){scratch_planted_variable(kind)}; }
/// A variable of the same name, with another value.
SC_API sc_variable sc_rebound(sc_variable v) { return (sc_variable){scratch_rebind(v.id)}; }
/// The folder that sessions open in by default.
SC_API sc_folder sc_workspace(void) { return SC_AT(.tag = SCRATCH_PLACE_WORKSPACE); }
/// A new folder in the workspace.
SC_API sc_folder sc_subfolder(scratch_sample_t name) { return SC_AT(SCRATCH_PLACE_INSIDE, .val.inside = name); }
/// A name in the workspace that does not exist.
SC_API sc_folder sc_missing(void) { return SC_AT(.tag = SCRATCH_PLACE_MISSING); }
/// A file in the workspace, to give where a folder is wanted.
SC_API sc_folder sc_file(void) { return SC_AT(.tag = SCRATCH_PLACE_FILE); }
/// A new folder outside the workspace.
SC_API sc_folder sc_outside(void) { return SC_AT(.tag = SCRATCH_PLACE_OUTSIDE); }
/// A folder beside the workspace, whose name starts with the workspace's.
SC_API sc_folder sc_sibling(void) { return SC_AT(.tag = SCRATCH_PLACE_SIBLING); }
/// A link to this folder, in the workspace.
SC_API sc_folder sc_link(sc_folder f) { return SC_AT(SCRATCH_PLACE_LINK_TO, .val.link_to = f.id); }
/// This folder, named by a path from the workspace.
SC_API sc_folder sc_relative(sc_folder f) { return SC_AT(SCRATCH_PLACE_RELATIVE, .val.relative = f.id); }
/// This folder, named by an absolute path that goes through the workspace first.
SC_API sc_folder sc_through_workspace(sc_folder f) {
    return SC_AT(SCRATCH_PLACE_THROUGH_WORKSPACE, .val.through_workspace = f.id);
}
/// Counts the entries in the workspace that the host did not make.
SC_API uint32_t sc_strays(void) { return scratch_strays(); }
/// Deletes the folder.
SC_API void sc_remove(sc_folder f) { scratch_remove(f.id); }
