/* Our data on PETSc's objects. */
#include "plugin.h"

typedef struct {
  PetscErrorCode (*clear)(void *);
  max_align_t data[];
} Attachment;

static PetscErrorCode AttachmentDestroy(void *argument)
{
  Attachment *attachment = KKContainerArgument(argument);

  PetscFunctionBegin;
  if (attachment->clear) PetscCall(attachment->clear(attachment->data));
  PetscCall(PetscFree(attachment));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKObjectGetData(PetscObject object, const char key[], size_t size, PetscErrorCode (*clear)(void *),
                               void *data)
{
  PetscContainer container;
  Attachment    *attachment;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery(object, key, (PetscObject *)&container));
  if (container) PetscCall(PetscContainerGetPointer(container, (void **)&attachment));
  else {
    PetscCall(PetscCalloc(sizeof(*attachment) + size, &attachment));
    attachment->clear = clear;
    PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
    PetscCall(PetscContainerSetPointer(container, attachment));
    PetscCall(KKContainerSetDestroy(container, AttachmentDestroy));
    PetscCall(PetscObjectCompose(object, key, (PetscObject)container));
    PetscCall(PetscContainerDestroy(&container));
  }
  *(void **)data = attachment->data;
  PetscFunctionReturn(PETSC_SUCCESS);
}
