/*
 * tree.h
 *	  An ordered set of nodes that allocates nothing: a treap.
 */
#ifndef BROKER_SHMEM_TREE_H
#define BROKER_SHMEM_TREE_H

typedef struct TreeLink
{
	struct TreeLink *child[2];
} TreeLink;

typedef int (*TreeOrder)(const TreeLink *a, const TreeLink *b);

extern void tree_insert(TreeLink **root, TreeLink *node, TreeOrder order);
extern void tree_remove(TreeLink **root, TreeLink *node, TreeOrder order);
extern TreeLink *tree_seek(TreeLink *root, const TreeLink *key, TreeOrder order, bool after);

#endif
