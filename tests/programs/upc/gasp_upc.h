/* Stands in for a UPC compiler's header: the events that runtime.c reports. Their numbers are those
 * that Parlens assumes only with USUAL_TAGS. */
#pragma once

#ifdef USUAL_TAGS
#define TAG(usual) (usual)
#define GASP_UPC_USEREVT_START 1000
#define GASP_UPC_USEREVT_END 1999
#else
#define TAG(usual) (70000 - 7 * (usual))
#define GASP_UPC_USEREVT_START 5
#define GASP_UPC_USEREVT_END 99
#endif

#define GASP_C_FUNC TAG(1)
#define GASP_UPC_COLLECTIVE_EXIT TAG(5)
#define GASP_UPC_NOTIFY TAG(7)
#define GASP_UPC_WAIT TAG(8)
#define GASP_UPC_BARRIER TAG(9)
#define GASP_UPC_FENCE TAG(10)
#define GASP_UPC_FORALL TAG(11)
#define GASP_UPC_LOCK TAG(19)
#define GASP_UPC_LOCK_ATTEMPT TAG(20)
#define GASP_UPC_UNLOCK TAG(21)
#define GASP_UPC_MEMCPY TAG(22)
#define GASP_UPC_MEMGET TAG(23)
#define GASP_UPC_MEMPUT TAG(24)
#define GASP_UPC_MEMSET TAG(25)
#define GASP_UPC_GET TAG(26)
#define GASP_UPC_PUT TAG(27)
#define GASP_UPC_ALL_BROADCAST TAG(36)
